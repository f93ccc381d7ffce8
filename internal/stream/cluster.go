// Package stream owns all Kafka traffic: the consumer loop that intake, combining and every output run on,
// the producer, and topic and group administration. It knows nothing of documents, and is the only package
// of the service that imports kafka-go.
package stream

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"
	"github.com/sirupsen/logrus"
)

const (
	clientID       = "post-publication-combiner"
	dialTimeout    = 3 * time.Second
	requestTimeout = 10 * time.Second
	// kafka-go refreshes metadata only by the clock, so this bounds what a leader's move costs.
	metadataTTL = 2 * time.Second
)

// Connection says how to reach Kafka.
type Connection struct {
	Brokers []string
	TLS     *tls.Config
	// Mechanism is "", PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512.
	Mechanism, Username, Password string
}

// Header is a Kafka record header.
type Header = protocol.Header

// Record is a Kafka record. Producing uses only its key, value and headers.
// A fetched record belongs to its job, which may give the value to buffers.Put when it is done.
type Record struct {
	Topic      string
	Partition  int
	Offset     int64
	Time       time.Time
	Key, Value []byte
	Headers    []Header
	// Replayed is set where the group had committed past this record before the database was rewound.
	Replayed bool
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

// Cluster is a set of connections to Kafka. It connects on first use.
type Cluster struct {
	brokers   []string
	transport *kafka.Transport
	client    *kafka.Client
	log       logrus.FieldLogger
	hangUp    context.CancelFunc
}

// Connect prepares to use the given topics, and no others.
func Connect(connection Connection, topics []string, log logrus.FieldLogger) (*Cluster, error) {
	mechanism, err := connection.mechanism()
	if err != nil {
		return nil, fmt.Errorf("the Kafka SASL credentials cannot be used with %s", connection.Mechanism) // err quotes the password.
	}
	open, hangUp := context.WithCancel(context.Background())
	transport := &kafka.Transport{
		Dial: dialWithin(open), ClientID: clientID, TLS: connection.TLS, SASL: mechanism,
		MetadataTopics: topics, MetadataTTL: metadataTTL,
	}
	client := &kafka.Client{Addr: kafka.TCP(connection.Brokers...), Transport: transport, Timeout: requestTimeout}
	return &Cluster{connection.Brokers, transport, client, log, hangUp}, nil
}

func (c Connection) mechanism() (sasl.Mechanism, error) {
	switch c.Mechanism {
	case "PLAIN":
		return plain.Mechanism{Username: c.Username, Password: c.Password}, nil
	case "SCRAM-SHA-256":
		return scram.Mechanism(scram.SHA256, c.Username, c.Password)
	case "SCRAM-SHA-512":
		return scram.Mechanism(scram.SHA512, c.Username, c.Password)
	}
	return nil, nil
}

// Close drops the connections, also those that still wait for an answer. Everything that uses the cluster must have stopped.
func (c *Cluster) Close() {
	c.transport.CloseIdleConnections()
	c.hangUp()
}

func (c *Cluster) roundTrip(ctx context.Context, request protocol.Message) (protocol.Message, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	response, err := c.transport.RoundTrip(ctx, c.client.Addr, request)
	// Metadata comes from a cache, so it fails only while no broker has ever answered.
	if request.ApiKey() == protocol.Metadata && turnedAway(err) {
		err = fmt.Errorf("the broker turned the connection away; do KAFKA_TLS, KAFKA_TLS_CERT_FILE and KAFKA_SASL_MECHANISM fit its listener? %w", err)
	}
	return response, err
}

// turnedAway knows how a broker answers the wrong kind of security, which is mostly by hanging up.
func turnedAway(err error) bool {
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return failure.Op != "dial" && !failure.Timeout()
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, kafka.IllegalSASLState)
}
