// Package stream owns all Kafka traffic: the consumer loop that intake, combining and every output run on,
// the producer, and topic and group administration. It knows nothing of documents, and is the only package
// of the service that imports kafka-go.
//
// It uses kafka-go's protocol package, under connections, metadata and group membership of its own. kafka-go's
// Transport and ConsumerGroup know no topic IDs, leader epochs, throttling or expiring sessions.
package stream

import (
	"context"
	"crypto/tls"
	"sync"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/sirupsen/logrus"
	"golang.org/x/sync/semaphore"
)

const (
	clientID = "post-publication-combiner"
	// requestTimeout is how long a broker may stay silent where it has no reason to wait.
	requestTimeout = 10 * time.Second
)

// Connection says how to reach Kafka.
type Connection struct {
	Brokers []string
	TLS     *tls.Config
	// Mechanism is "" or one of Mechanisms. For OAUTHBEARER, Username and Password are the client's ID and secret.
	Mechanism, Username, Password string
	OAuth                         OAuth
	// AWSRegion is the cluster's, for AWS_MSK_IAM.
	AWSRegion string
}

// Header is a Kafka record header.
type Header = protocol.Header

// Record is a Kafka record. Producing uses only its key, value and headers.
// A fetched record belongs to its handler, which may give the value to buffers.Put when it is done.
type Record struct {
	Topic      string
	Partition  int
	Offset     int64
	Time       time.Time
	Key, Value []byte
	Headers    []Header
	// Replayed is set where the group had committed past this record before the database was rewound.
	Replayed bool
	// Truncated is set where the record was too large to inflate whole, or had too many headers. For a batch that cannot be inflated at
	// all,
	// there is one such record, whose value is the batch.
	Truncated bool
	// OmittedBytes is the size of the value where Consumer.LeaveLarge has left the value and the headers in Kafka, and otherwise 0.
	OmittedBytes int
}

// Header returns a record header's value, or "".
func (r *Record) Header(name string) string {
	for _, header := range r.Headers {
		if header.Key == name {
			return string(header.Value)
		}
	}
	return ""
}

func (r *Record) size() int {
	const headerOverhead = 40
	size := len(r.Key) + len(r.Value)
	for _, header := range r.Headers {
		size += headerOverhead + len(header.Key) + len(header.Value)
	}
	return size
}

// Cluster is a set of connections to Kafka, and what is known of its brokers and topics.
type Cluster struct {
	seeds []string
	pool  *pool
	log   logrus.FieldLogger
	// refreshWanted asks for a refresh of the metadata before its time.
	refreshWanted chan struct{}
	hangUp        context.CancelFunc
	refreshing    sync.WaitGroup
	// largeFetch is the reader.large that all consumers with LeaveLarge share.
	largeFetch *semaphore.Weighted

	mu         sync.Mutex
	brokers    []string
	controller string
	// layouts has an entry for each topic that has been asked for, which is nil until a broker has answered.
	layouts      map[string]*layout
	coordinators map[string]string
	// refusals has, by group, the reason why the broker last refused to let a consumer join.
	refusals map[string]refusal
	// refreshed is closed when the next refresh to begin has ended. unreachable is the last refresh's error.
	refreshed   chan struct{}
	unreachable error
}

// Connect does not wait for a broker. Topics that are named here share the first request for metadata; others may be used too.
func Connect(connection Connection, topics []string, log logrus.FieldLogger) (*Cluster, error) {
	registerMessages()
	mechanism, err := connection.mechanism()
	if err != nil {
		return nil, err
	}
	open, hangUp := context.WithCancel(context.Background())
	c := &Cluster{
		seeds: connection.Brokers, pool: newPool(open, dialer{connection.TLS, mechanism}), log: log,
		refreshWanted: make(chan struct{}, 1), hangUp: hangUp, refreshed: make(chan struct{}), largeFetch: semaphore.NewWeighted(1),
		layouts: map[string]*layout{}, coordinators: map[string]string{}, refusals: map[string]refusal{},
	}
	for _, topic := range topics {
		c.layouts[topic] = nil
	}
	c.refreshing.Go(func() { c.keepRefreshing(open) })
	return c, nil
}

// Close drops every connection, even one that waits for an answer. Everything that uses the cluster must have stopped.
func (c *Cluster) Close() {
	c.hangUp()
	c.refreshing.Wait()
	c.pool.closeIdle(0)
}
