package testbed

import (
	"context"
	"net/netip"
	"strconv"
	"sync"
	"testing"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/stretchr/testify/require"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/wait"
)

// shared is one broker for all tests of a package. testcontainers removes it when their process ends.
var shared struct {
	sync.Mutex
	address string
}

func containerBroker(t testing.TB) string {
	t.Helper()
	shared.Lock()
	defer shared.Unlock()
	if shared.address != "" {
		return shared.address
	}
	// The broker has to advertise the port that the host maps, so that is chosen first.
	port := strconv.Itoa(FreePort(t))
	address := "127.0.0.1:" + port
	_, err := testcontainers.Run(context.Background(), "apache/kafka:4.1.2",
		testcontainers.WithExposedPorts("9092/tcp"),
		testcontainers.WithHostConfigModifier(func(host *container.HostConfig) {
			host.PortBindings = network.PortMap{network.MustParsePort("9092/tcp"): {{HostIP: netip.MustParseAddr("127.0.0.1"),
				HostPort: port}}}
		}),
		testcontainers.WithEnv(map[string]string{
			"KAFKA_NODE_ID": "1", "KAFKA_PROCESS_ROLES": "broker,controller", "KAFKA_CONTROLLER_QUORUM_VOTERS": "1@localhost:9093",
			"KAFKA_CONTROLLER_LISTENER_NAMES": "CONTROLLER", "KAFKA_INTER_BROKER_LISTENER_NAME": "INSIDE",
			"KAFKA_LISTENERS":                      "HOST://:9092,CONTROLLER://:9093,INSIDE://:9094",
			"KAFKA_ADVERTISED_LISTENERS":           "HOST://" + address + ",INSIDE://localhost:9094",
			"KAFKA_LISTENER_SECURITY_PROTOCOL_MAP": "HOST:PLAINTEXT,CONTROLLER:PLAINTEXT,INSIDE:PLAINTEXT",
			"KAFKA_AUTO_CREATE_TOPICS_ENABLE":      "false", "KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS": "0",
			"KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR":         "1",
			"KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR": "1", "KAFKA_TRANSACTION_STATE_LOG_MIN_ISR": "1",
		}),
		testcontainers.WithWaitStrategy(wait.ForLog("Kafka Server started")))
	require.NoError(t, err, "TEST_KAFKA=docker needs a Docker engine")
	shared.address = address
	return address
}
