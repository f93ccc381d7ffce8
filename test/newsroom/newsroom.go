// Package newsroom stands in for everything around the service, on loopback: the upstream services, the publishers
// and, where none is given, the broker. The tests and the benchmarks share it.
// It speaks to Kafka through franz-go, so that the service's own client is never checked against itself.
package newsroom

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// Partitions is the partition count of the four public topics.
	Partitions = 4
	// recordBytes is above the service's own limit, so that it can be tried.
	recordBytes = 20 << 20
)

// Newsroom is the publishing systems, and their topics.
type Newsroom struct {
	Store, Internal, Collections, Drafts *Service

	// Embedded is nil where the brokers were given.
	Embedded *kfake.Cluster
	Brokers  []string
	Admin    *kadm.Client

	Group, ContentTopic, AnnotationsTopic, CombinedTopic, ForcedTopic string

	publisher *kgo.Client
	sent      atomic.Uint32
}

// Open starts an embedded broker and gives the topics their default names, where brokers is empty.
// On brokers that others share, the names are unique, and Close deletes the topics.
func Open(ctx context.Context, brokers []string) (n *Newsroom, err error) {
	suffix := ""
	var embedded *kfake.Cluster
	if len(brokers) > 0 {
		suffix = "-" + strings.ToLower(rand.Text()[:8])
	} else if embedded, err = kfake.NewCluster(kfake.NumBrokers(1)); err != nil {
		return nil, err
	} else {
		brokers = embedded.ListenAddrs()
	}
	n = &Newsroom{
		Store: newService("/content"), Internal: newService("/internalcontent"),
		Collections: newService("/content-collection/content-package"), Drafts: newService("/drafts"),
		Embedded: embedded, Brokers: brokers, Group: "content-post-publication-combiner" + suffix,
		ContentTopic: "PostPublicationEvents" + suffix, AnnotationsTopic: "PostConceptAnnotations" + suffix,
		CombinedTopic: "CombinedPostPublicationEvents" + suffix, ForcedTopic: "ForcedCombinedPostPublicationEvents" + suffix,
	}
	if n.publisher, err = n.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0), kgo.UnknownTopicRetries(-1),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerBatchMaxBytes(recordBytes),
		kgo.MaxBufferedBytes(2*recordBytes)); err == nil {
		n.Admin = kadm.NewClient(n.publisher)
		var created kadm.CreateTopicResponses
		created, err = n.Admin.CreateTopics(ctx, Partitions, -1, map[string]*string{"max.message.bytes": new(strconv.Itoa(recordBytes))},
			n.publicTopics()...)
		err = errors.Join(err, created.Error())
	}
	if err != nil {
		n.Close(ctx)
		return nil, fmt.Errorf("creating the topics: %w", err)
	}
	return n, nil
}

func (n *Newsroom) publicTopics() []string {
	return []string{n.ContentTopic, n.AnnotationsTopic, n.CombinedTopic, n.ForcedTopic}
}

// WorkTopic is the one that the service creates.
func (n *Newsroom) WorkTopic() string { return n.Group + "-work" }

// DeadLetterTopic is the one that the service creates.
func (n *Newsroom) DeadLetterTopic() string { return n.Group + "-dead-letters" }

// Client connects to the brokers.
func (n *Newsroom) Client(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(options, kgo.SeedBrokers(n.Brokers...), kgo.DisableClientMetrics())...)
}

// Settings points a service at the newsroom, and has it listen on a free port of loopback.
func (n *Newsroom) Settings() map[string]string {
	return map[string]string{
		"LISTEN_HOST": "127.0.0.1", "PORT": "0", "KAFKA_ADDR": strings.Join(n.Brokers, ","), "KAFKA_CONSUMER_GROUP": n.Group,
		"KAFKA_CONTENT_TOPIC_NAME": n.ContentTopic, "KAFKA_METADATA_TOPIC_NAME": n.AnnotationsTopic,
		"KAFKA_COMBINED_TOPIC_NAME": n.CombinedTopic, "KAFKA_FORCED_COMBINED_TOPIC_NAME": n.ForcedTopic,
		"DOCUMENT_STORE_BASE_URL": n.Store.URL, "INTERNAL_CONTENT_API_BASE_URL": n.Internal.URL,
		"CONTENT_COLLECTION_RW_BASE_URL": n.Collections.URL,
	}
}

// DraftURL is the value for DRAFT_CONTENT_URL.
func (n *Newsroom) DraftURL() string { return n.Drafts.URL + "/drafts/{uuid}" }

// Close stops everything that Open started.
func (n *Newsroom) Close(ctx context.Context) {
	for _, service := range []*Service{n.Store, n.Internal, n.Collections, n.Drafts} {
		service.close()
	}
	if n.publisher != nil {
		if n.Embedded == nil {
			_, _ = n.Admin.DeleteTopics(ctx, append(n.publicTopics(), n.WorkTopic(), n.DeadLetterTopic())...) // What stays is only clutter.
		}
		n.publisher.Close()
	}
	if n.Embedded != nil {
		n.Embedded.Close()
	}
}
