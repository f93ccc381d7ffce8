package stream

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/createtopics"
	"github.com/segmentio/kafka-go/protocol/describeconfigs"

	"post-publication-combiner/internal/wait"
)

const minInSync = "min.insync.replicas"

// defaultReplication asks for the brokers' default.replication.factor. Brokers before Kafka 2.4 refuse it,
// and a topic then gets usualReplication, or a replica on each broker where there are fewer.
const defaultReplication, usualReplication = -1, 3

// ErrNotAllowed marks a topic that the broker will not describe or create, for lack of rights or by its policy.
var ErrNotAllowed = errors.New("not allowed by Kafka")

// Topic is one that the service creates for itself.
type Topic struct {
	Name           string
	Partitions     int
	MaxRecordBytes int
	// Retention is 0 to keep records for ever.
	Retention time.Duration
	// Compacted keeps only the last record of each key.
	Compacted bool
}

// BrokersDefault is a replicatedLike that leaves a topic's replication to the brokers.
const BrokersDefault = ""

// Ensure creates the topics that are missing, with the replication factor and min.insync.replicas of the topic replicatedLike. It
// leaves an existing topic as it is.
func (c *Cluster) Ensure(ctx context.Context, replicatedLike string, topics ...Topic) (failures error) {
	for _, topic := range topics {
		_, err := c.layout(ctx, topic.Name)
		if errors.Is(err, kafka.UnknownTopicOrPartition) {
			err = c.create(ctx, replicatedLike, topic)
		}
		if forbidden(err) {
			failures = errors.Join(failures, fmt.Errorf("%w: %w", ErrNotAllowed, err))
		} else if err != nil {
			return err
		}
	}
	return failures
}

func forbidden(err error) bool {
	return errors.Is(err, kafka.TopicAuthorizationFailed) || errors.Is(err, kafka.ClusterAuthorizationFailed) ||
		errors.Is(err, kafka.PolicyViolation)
}

func (c *Cluster) requestLike(ctx context.Context, replicatedLike string, topic Topic) (wanted createtopics.RequestTopic, err error) {
	if replicatedLike == BrokersDefault {
		return topic.request(defaultReplication), nil
	}
	like, err := c.layout(ctx, replicatedLike)
	if err != nil {
		return wanted, err
	}
	wanted = topic.request(like.replicas)
	inSync, err := c.setting(ctx, replicatedLike, minInSync)
	switch {
	case forbidden(err):
		c.log.Warnf("Without the right DescribeConfigs on %s, %s gets the brokers' default %s", replicatedLike, topic.Name, minInSync)
	case err != nil:
		return wanted, err
	case inSync != "":
		wanted.Configs = append(wanted.Configs, createtopics.RequestConfig{Name: minInSync, Value: inSync})
	}
	return wanted, nil
}

func (c *Cluster) create(ctx context.Context, replicatedLike string, topic Topic) error {
	wanted, err := c.requestLike(ctx, replicatedLike, topic)
	if err != nil {
		return err
	}
	err = c.askToCreate(ctx, wanted)
	lacksDefault := errors.Is(err, kafka.InvalidReplicationFactor) || errors.Is(err, kafka.InvalidRequest)
	if wanted.ReplicationFactor == defaultReplication && lacksDefault {
		c.mu.Lock()
		wanted.ReplicationFactor = int16(min(len(c.brokers), usualReplication))
		c.mu.Unlock()
		err = c.askToCreate(ctx, wanted)
	}
	if err != nil {
		return fmt.Errorf("creating topic %s: %w", topic.Name, err)
	}
	// The brokers hear of the topic a moment after the controller has made it.
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	return wait.Until(ctx, func() error {
		_, err := c.freshLayout(ctx, topic.Name)
		return err
	}, func(error) {})
}

// askToCreate succeeds also where the topic exists.
func (c *Cluster) askToCreate(ctx context.Context, wanted createtopics.RequestTopic) error {
	c.mu.Lock()
	controller := route{c.controller, control}
	c.mu.Unlock()
	request := &createtopics.Request{Topics: []createtopics.RequestTopic{wanted}, TimeoutMs: brokerTimeoutMs}
	response, err := c.pool.call(ctx, controller, requestTimeout, request)
	if err != nil {
		return err
	}
	for _, created := range response.(*createtopics.Response).Topics {
		if err := failure(created.ErrorCode); err != nil && !errors.Is(err, kafka.TopicAlreadyExists) {
			return fmt.Errorf("%w: %s", err, created.ErrorMessage)
		}
	}
	return nil
}

// setting returns one setting of a topic, or "" where the broker has no such setting.
func (c *Cluster) setting(ctx context.Context, topic, name string) (value string, err error) {
	resource := describeconfigs.RequestResource{ResourceType: int8(kafka.ResourceTypeTopic), ResourceName: topic,
		ConfigNames: []string{name}}
	response, err := c.askAny(ctx, &describeconfigs.Request{Resources: []describeconfigs.RequestResource{resource}})
	if errors.Is(err, kafka.UnsupportedVersion) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	for _, described := range response.(*describeconfigs.Response).Resources {
		if described.ErrorCode != 0 {
			return "", fmt.Errorf("settings of topic %s: %w", topic, kafka.Error(described.ErrorCode))
		}
		for _, entry := range described.ConfigEntries {
			if entry.ConfigName == name {
				value = entry.ConfigValue
			}
		}
	}
	return value, nil
}

func (t Topic) request(replication int) createtopics.RequestTopic {
	retention := int64(-1)
	if t.Retention > 0 {
		retention = t.Retention.Milliseconds()
	}
	cleanup := "delete"
	if t.Compacted {
		cleanup = "compact"
	}
	return createtopics.RequestTopic{
		Name: t.Name, NumPartitions: int32(t.Partitions), ReplicationFactor: int16(replication),
		Configs: []createtopics.RequestConfig{
			{Name: "cleanup.policy", Value: cleanup},
			{Name: "max.message.bytes", Value: strconv.Itoa(t.MaxRecordBytes)},
			{Name: "retention.ms", Value: strconv.FormatInt(retention, 10)},
			{Name: "retention.bytes", Value: "-1"},
		},
	}
}
