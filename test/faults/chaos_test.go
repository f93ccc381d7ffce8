package faults

import (
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/test/newsroom"
	"post-publication-combiner/test/testbed"
)

const replicas = 3

// site is the deployment that is being broken.
type site struct {
	bed *testbed.Bed
	// binary and env are what a new replica runs with. upgradeTo is the binary of this code, while that is another.
	binary, upgradeTo string
	env               testbed.Env

	world    *world
	brokers  []*testbed.Server
	postgres *testbed.Server
	// proxy stands between the replicas and PostgreSQL.
	proxy          *testbed.Proxy
	random         *rand.Rand
	eventsPerFault int

	mu sync.Mutex
	// serving are the replicas that requests go to, and all those that have ever run.
	serving, all []*testbed.Process
}

func (s *site) add() *testbed.Process {
	replica := s.bed.Spawn(s.binary, s.env)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.serving, s.all = append(s.serving, replica), append(s.all, replica)
	return replica
}

// take picks a replica, and sends it no more requests.
func (s *site) take() *testbed.Process {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := s.random.IntN(len(s.serving))
	replica := s.serving[i]
	s.serving = slices.Delete(s.serving, i, i+1)
	return replica
}

func (s *site) anyReplica() *testbed.Process {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.serving[rand.IntN(len(s.serving))]
}

func (s *site) ask(method, path, body string) int {
	if body == "" && method == http.MethodPost {
		return s.anyReplica().Admin(method, path, body, model.HeaderRequestID, forceID).Status
	}
	return s.anyReplica().Admin(method, path, body).Status
}

type fault struct {
	name   string
	length length
	run    func(*site)
}

// length is whether a fault and its healing take a few seconds, or ten and more.
type length bool

const brief, long length = false, true

// Each fault heals itself before it returns.
var faults = []fault{
	{"kill a replica", brief, (*site).killReplica},
	{"freeze a replica past its session", long, func(s *site) { s.freeze(12 * time.Second) }},
	{"freeze a replica briefly", brief, func(s *site) { s.freeze(2 * time.Second) }},
	{"kill a replica just after it wakes", long, func(s *site) {
		replica := s.take()
		replica.Signal(syscall.SIGSTOP)
		time.Sleep(12 * time.Second)
		replica.Signal(syscall.SIGCONT)
		time.Sleep(time.Duration(s.random.IntN(50)) * time.Millisecond)
		replica.Signal(syscall.SIGKILL)
		s.add()
	}},
	{"add a replica and stop another", brief, func(s *site) {
		s.add()
		s.pause(3)
		// A replica that has not yet reached the point of handling signals is ended by them.
		replica := s.take().Ready()
		started := time.Now()
		if err := replica.Stop(); err != nil || time.Since(started) > 20*time.Second {
			s.bed.T.Errorf("a clean stop took %v, and ended with %v", time.Since(started), err)
		}
	}},
	{"kill a leader", long, (*site).killLeader},
	{"freeze a leader", long, (*site).freezeLeader},
	{"throttle the service", brief, (*site).throttle},
	{"make the content topic anew", long, (*site).remakeContentTopic},
	{"delete the work topic", long, (*site).deleteWorkTopic},
	{"crash the database", brief, func(s *site) { s.restart(s.postgres) }},
	{"restore a backup", long, (*site).restore},
	{"leave the database's sessions read-only", brief, (*site).failOver},
	{"silence the database's connections", long, func(s *site) {
		s.proxy.Silence()
		time.Sleep(10 * time.Second)
	}},
	{"take an upstream service down", brief, func(s *site) { s.upstream(testbed.Failing(http.StatusServiceUnavailable)) }},
	{"fail some documents upstream", brief, func(s *site) {
		s.upstream(func(id model.UUID, w http.ResponseWriter, r *http.Request) bool {
			return id != "" && id[0] == 'a' && testbed.Failing(http.StatusInternalServerError)(id, w, r)
		})
	}},
	{"answer late upstream", brief, func(s *site) {
		s.upstream(func(model.UUID, http.ResponseWriter, *http.Request) bool {
			time.Sleep(rand.N(300 * time.Millisecond))
			return false
		})
	}},
}

// pause lasts from one second up to so many.
func (s *site) pause(seconds int) {
	time.Sleep(time.Second + time.Duration(s.random.IntN((seconds-1)*1000))*time.Millisecond)
}

func (s *site) killReplica() {
	s.take().Signal(syscall.SIGKILL)
	s.pause(3)
	s.add()
}

func (s *site) freeze(d time.Duration) {
	replica := s.take()
	replica.Signal(syscall.SIGSTOP)
	time.Sleep(d)
	replica.Signal(syscall.SIGCONT)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.serving = append(s.serving, replica)
}

func (s *site) restart(server *testbed.Server) {
	server.Stop()
	s.pause(3)
	server.Start()
}

// failOver gives the replicas sessions that stay read-only, as those to a former primary do.
func (s *site) failOver() {
	address, err := url.Parse(s.bed.Env["DATABASE_URL"])
	require.NoError(s.bed.T, err)
	name := address.Path[1:]
	server, err := pgx.Connect(s.bed.T.Context(), s.postgres.Address)
	require.NoError(s.bed.T, err)
	defer server.Close(s.bed.T.Context())
	run := func(statement string) {
		_, err := server.Exec(s.bed.T.Context(), statement)
		require.NoError(s.bed.T, err)
	}
	run(`ALTER DATABASE ` + name + ` SET default_transaction_read_only = on`)
	run(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '` + name + `'`)
	s.pause(5)
	run(`ALTER DATABASE ` + name + ` RESET default_transaction_read_only`)
}

func (s *site) upstream(fault newsroom.Fault) {
	service := []*newsroom.Service{s.bed.Store, s.bed.Internal}[s.random.IntN(2)]
	service.SetFault(fault)
	s.pause(5)
	service.SetFault(slowForForce)
}

const forceID = "tid_force"

// slowForForce is upstream at its best. It gives a live event time to overtake what a force request has read.
func slowForForce(_ model.UUID, _ http.ResponseWriter, r *http.Request) bool {
	if r.Header.Get(model.HeaderRequestID) == forceID {
		time.Sleep(rand.N(time.Second))
	}
	return false
}

// plan has every kind of fault before it repeats any. The long ones come in each fifth round, so that hundreds fit into an hour.
func plan(random *rand.Rand, kinds []fault, count int) (planned []fault) {
	for round := 0; len(planned) < count; round++ {
		for _, i := range random.Perm(len(kinds)) {
			if kinds[i].length == brief || round%5 == 0 {
				planned = append(planned, kinds[i])
			}
		}
	}
	return planned[:count]
}
