package testbed

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Server is a real Kafka, PostgreSQL or PgBouncer that belongs to one test, which may therefore break it.
type Server struct {
	// Address is host:port for Kafka, and a URL for PostgreSQL.
	Address string

	t       testing.TB
	script  string
	port    int
	env     []string
	answers func(context.Context) error
	// crash ends the server with no chance to tidy up.
	crash   syscall.Signal
	log     logBuffer
	command *exec.Cmd
}

// StartKafka runs scripts/kafka. properties add to its broker settings; Address stays a plain listener.
func StartKafka(t testing.TB, properties string) *Server {
	t.Helper()
	Tool(t, "java")
	Tool(t, "mvn")
	return StartKafkaOn(t, FreePorts(t, 2), properties)
}

// StartKafkaOn is for properties that have to name the broker's port, and the controller's, which is the next.
func StartKafkaOn(t testing.TB, port int, properties string) *Server {
	t.Helper()
	s := newKafka(t, port, properties)
	s.Start()
	return s
}

// StartKafkaCluster runs three brokers, whose node IDs are their indexes, beside a controller that is left alone.
// Topics have three replicas, of which two must be in sync.
func StartKafkaCluster(t testing.TB) (brokers []*Server) {
	t.Helper()
	Tool(t, "java")
	Tool(t, "mvn")
	const controllerID = 3
	first := FreePorts(t, controllerID+1)
	node := func(id int, role, listener string) *Server {
		return newKafka(t, first+id, fmt.Sprintf(`
			node.id=%d
			process.roles=%s
			listeners=%s://127.0.0.1:%d
			controller.quorum.voters=%d@127.0.0.1:%d
			default.replication.factor=3
			offsets.topic.replication.factor=3
			offsets.topic.num.partitions=3
			min.insync.replicas=2
			broker.heartbeat.interval.ms=1000
			broker.session.timeout.ms=5000
			leader.imbalance.check.interval.seconds=10`, id, role, listener, first+id, controllerID, first+controllerID))
	}
	controller := node(controllerID, "controller", "CONTROLLER")
	controller.answers = func(context.Context) error { return nil } // The brokers wait for it.
	controller.Start()
	for id := range controllerID {
		brokers = append(brokers, node(id, "broker", "PLAINTEXT"))
		brokers[id].Start()
	}
	return brokers
}

func newKafka(t testing.TB, port int, properties string) *Server {
	t.Helper()
	dir := t.TempDir()
	file := filepath.Join(dir, "extra.properties")
	require.NoError(t, os.WriteFile(file, []byte(properties+"\n"), 0o600))
	s := &Server{Address: fmt.Sprint("127.0.0.1:", port), t: t, script: "kafka", port: port, crash: syscall.SIGKILL,
		env: []string{"KAFKA_DIR=" + dir, "KAFKA_PROPERTIES=" + file}}
	s.answers = func(ctx context.Context) error {
		client, err := kgo.NewClient(kgo.SeedBrokers(s.Address))
		if err != nil {
			return err
		}
		defer client.Close()
		return client.Ping(ctx)
	}
	t.Cleanup(s.Stop)
	return s
}

// StartPostgres runs scripts/postgres.
func StartPostgres(t testing.TB) *Server {
	t.Helper()
	dir, err := os.MkdirTemp("", "postgres") //nolint:usetesting // The server runs as another user, who may not enter t.TempDir.
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	port := FreePort(t)
	s := &Server{Address: fmt.Sprintf("postgres://postgres@127.0.0.1:%d/postgres", port), t: t, script: "postgres", port: port,
		crash: syscall.SIGQUIT, env: []string{"POSTGRES_DIR=" + dir}}
	s.answers = func(ctx context.Context) error { return execute(ctx, s.Address, "SELECT 1") }
	t.Cleanup(s.Stop)
	s.Start()
	return s
}

// StartPgBouncer runs scripts/pgbouncer in a pool mode, before a server of scripts/postgres, and returns its host:port.
func StartPgBouncer(t testing.TB, postgresPort, mode string) string {
	t.Helper()
	if _, err := os.Stat("/usr/sbin/pgbouncer"); err != nil { // Debian keeps it off a user's PATH.
		Tool(t, "pgbouncer")
	}
	port := FreePort(t)
	s := &Server{Address: fmt.Sprint("127.0.0.1:", port), t: t, script: "pgbouncer", port: port, crash: syscall.SIGTERM,
		env: []string{"POSTGRES_PORT=" + postgresPort, "POOL_MODE=" + mode}}
	s.answers = func(ctx context.Context) error {
		return execute(ctx, "postgres://postgres@"+s.Address+"/postgres", "SELECT 1")
	}
	t.Cleanup(s.Stop)
	s.Start()
	return s.Address
}

// Start runs the server on the data that it has, and waits until it answers.
func (s *Server) Start() {
	s.t.Helper()
	s.command = exec.Command(filepath.Join(Root(), "scripts", s.script), strconv.Itoa(s.port)) //nolint:noctx // Stop ends it.
	s.command.Env, s.command.Stdout, s.command.Stderr, s.command.WaitDelay = append(os.Environ(), s.env...), &s.log, &s.log, 5*time.Second
	require.NoError(s.t, s.command.Start())
	for end := time.Now().Add(3 * Timeout); ; time.Sleep(100 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		err := s.answers(ctx)
		if cancel(); err == nil {
			return
		} else if time.Now().After(end) {
			s.Stop()
			s.t.Fatalf("%s did not start: %v\n%s", s.script, err, s.log.String())
		}
	}
}

// Signal is for freezing and thawing a broker.
func (s *Server) Signal(signal syscall.Signal) { _ = s.command.Process.Signal(signal) }

// Stop crashes the server.
func (s *Server) Stop() {
	if s.command != nil {
		_ = s.command.Process.Signal(s.crash) // It may have ended by itself.
		_ = s.command.Wait()                  // It was told to fail.
		s.command = nil
	}
}

// FreePort is a port of loopback that nothing listens on just now.
func FreePort(t testing.TB) int {
	t.Helper()
	return FreePorts(t, 1)
}

// FreePorts is the first of so many in a row. They lie below the ports that the system hands to outgoing
// connections, so that one is still free when its server starts again.
func FreePorts(t testing.TB, count int) (first int) {
	t.Helper()
	Eventually(t, "free ports", func() bool {
		first = 20_000 + rand.IntN(12_000)
		for port := range count {
			listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", fmt.Sprint("127.0.0.1:", first+port))
			if err != nil {
				return false
			}
			defer listener.Close()
		}
		return true
	})
	return first
}
