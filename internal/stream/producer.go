package stream

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/produce"

	"post-publication-combiner/internal/murmur"
	"post-publication-combiner/internal/wait"
)

const (
	// batchBytes keeps a partition's batch under Kafka's default limit of 1 MiB. A larger record goes alone.
	batchBytes = 512 << 10
	// requestBytes bounds what kafka-go copies for one request.
	requestBytes = 4 << 20
	// answerGrace is how long a record that has left may still be waited for, once its context has ended.
	answerGrace = time.Second
	// brokerTimeoutMs is under requestTimeout, so that a slow broker answers rather than being hung up on.
	brokerTimeoutMs = 8000
)

// ErrRefused marks a record that the topic will not take, however often it is offered.
var ErrRefused = errors.New("refused by Kafka")

// Producer writes to one topic, and waits for all in-sync replicas. Records that arrive while a request is out
// share the next one, so batches grow with the load and nothing waits for a timer.
//
// kafka-go's Writer is not used: it fails a whole batch for one record, gives up after seconds,
// and may still send a record after its context has ended.
type Producer struct {
	cluster *Cluster
	topic   string
	known   atomic.Pointer[knownLayout]
	failure atomic.Pointer[writeFailure]

	mu sync.Mutex
	// queues has an entry for each leader whose sender runs. A sender ends with its queue, or with its last request's time-out.
	queues map[int32][]*delivery
}

type knownLayout struct {
	leaders layout
	at      time.Time
}

// writeFailure is how the last request ended.
type writeFailure struct {
	err error
	at  time.Time
}

type delivery struct {
	record    *Record
	partition int
	// alone is set once a shared batch has been refused.
	alone  bool
	answer chan answer
}

type answer struct {
	err error
	// unsure is set where the record may be in the log although err is not nil.
	unsure bool
}

// Producer returns a producer for a topic.
func (c *Cluster) Producer(topic string) *Producer {
	return &Producer{cluster: c, topic: topic, queues: map[int32][]*delivery{}}
}

// Produce returns nil once Kafka has the record. It tries until then, and fails only with ErrRefused or when ctx ends.
// Calls for one key must not overlap. stray reports that a try went unanswered, so a copy may reach the log later.
func (p *Producer) Produce(ctx context.Context, record *Record) (stray bool, err error) {
	d := &delivery{record: record, answer: make(chan answer, 1)}
	for pause := wait.NewBackoff(); ; {
		result := p.try(ctx, d)
		stray = stray || result.unsure
		switch {
		case result.err == nil:
			return stray, nil
		case refused(result.err) && d.alone:
			return stray, fmt.Errorf("a record of %d bytes for %s was %w: %w", len(record.Value), p.topic, ErrRefused, result.err)
		case refused(result.err):
			d.alone = true
		case !pause.Sleep(ctx):
			return stray, fmt.Errorf("writing to %s: %w", p.topic, errors.Join(result.err, ctx.Err()))
		}
	}
}

// Check fails while records are being tried again, which no read of the topic would show.
func (p *Producer) Check() error {
	if last := p.failure.Load(); last != nil && last.err != nil && time.Since(last.at) < requestTimeout {
		return fmt.Errorf("writing to %s: %w", p.topic, last.err)
	}
	return nil
}

func refused(err error) bool {
	return errors.Is(err, kafka.MessageSizeTooLarge) || errors.Is(err, kafka.RecordListTooLarge) || errors.Is(err, kafka.InvalidRecord)
}

func (p *Producer) try(ctx context.Context, d *delivery) answer {
	if err := ctx.Err(); err != nil {
		return answer{err: err}
	}
	leader, err := p.enqueue(ctx, d)
	if err != nil {
		return answer{err: err}
	}
	select {
	case result := <-d.answer:
		return result
	case <-ctx.Done():
	}
	if p.withdraw(leader, d) {
		return answer{err: ctx.Err()}
	}
	select {
	case result := <-d.answer:
		return result
	case <-time.After(answerGrace):
		return answer{ctx.Err(), true}
	}
}

func (p *Producer) enqueue(ctx context.Context, d *delivery) (leader int32, err error) {
	leaders, err := p.leaders(ctx)
	if err != nil {
		return 0, err
	}
	d.partition = int(murmur.Hash(d.record.Key) % int64(len(leaders)))
	if leader = leaders[d.partition]; leader < 0 {
		return 0, kafka.LeaderNotAvailable
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	queue, sending := p.queues[leader]
	if p.queues[leader] = append(queue, d); !sending {
		go p.send(leader)
	}
	return leader, nil
}

// leaders asks kafka-go's cache a few times a second, rather than once for each record.
func (p *Producer) leaders(ctx context.Context) (layout, error) {
	if known := p.known.Load(); known != nil && time.Since(known.at) < metadataTTL/10 {
		return known.leaders, nil
	}
	leaders, err := p.cluster.layout(ctx, p.topic)
	if err == nil {
		p.known.Store(&knownLayout{leaders, time.Now()})
	}
	return leaders, err
}

func (p *Producer) withdraw(leader int32, d *delivery) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.Index(p.queues[leader], d)
	if i >= 0 {
		p.queues[leader] = slices.Delete(p.queues[leader], i, i+1)
	}
	return i >= 0
}

func (p *Producer) send(leader int32) {
	for batches := p.nextRequest(leader); len(batches) > 0; batches = p.nextRequest(leader) {
		answers, failure := p.request(batches), error(nil)
		for partition, batch := range batches {
			result := answers(partition)
			if result.err != nil && !refused(result.err) {
				failure = result.err
			}
			for _, d := range batch {
				d.answer <- result
			}
		}
		if p.failure.Store(&writeFailure{failure, time.Now()}); failure != nil {
			p.cluster.log.WithError(failure).Warnf("Cannot write to %s yet", p.topic)
			time.Sleep(100 * time.Millisecond) // Lets the retries gather in one request, and one log line.
		}
	}
}

// nextRequest takes a batch for each partition off a leader's queue, and ends the sender where there is none.
func (p *Producer) nextRequest(leader int32) map[int][]*delivery {
	p.mu.Lock()
	defer p.mu.Unlock()
	batches, sizes, total := map[int][]*delivery{}, map[int]int{}, 0
	p.queues[leader] = slices.DeleteFunc(p.queues[leader], func(d *delivery) bool {
		size := len(d.record.Value)
		if d.alone {
			size = max(size, batchBytes)
		}
		if total >= requestBytes || len(batches[d.partition]) > 0 && sizes[d.partition]+size >= batchBytes {
			return false
		}
		batches[d.partition], sizes[d.partition], total = append(batches[d.partition], d), sizes[d.partition]+size, total+size
		return true
	})
	if len(batches) == 0 {
		delete(p.queues, leader)
	}
	return batches
}

func (p *Producer) request(batches map[int][]*delivery) (answerFor func(partition int) answer) {
	topic := produce.RequestTopic{Topic: p.topic}
	for partition, batch := range batches {
		records := make([]protocol.Record, len(batch))
		for i, d := range batch {
			records[i] = protocol.Record{Key: protocol.NewBytes(d.record.Key), Value: protocol.NewBytes(d.record.Value), Headers: d.record.Headers}
		}
		topic.Partitions = append(topic.Partitions, produce.RequestPartition{
			Partition: int32(partition), RecordSet: protocol.RecordSet{Records: protocol.NewRecordReader(records...)},
		})
	}
	response, err := p.cluster.roundTrip(context.Background(), &produce.Request{Acks: -1, Timeout: brokerTimeoutMs, Topics: []produce.RequestTopic{topic}})
	return func(partition int) answer {
		if err != nil {
			return answer{err, mayHaveLeft(err)}
		}
		for _, answered := range response.(*produce.Response).Topics {
			for _, result := range answered.Partitions {
				if int(result.Partition) != partition {
					continue
				}
				if result.ErrorCode != 0 {
					// The broker has answered, so any copy that it kept is already ahead of the next try.
					return answer{err: kafka.Error(result.ErrorCode)}
				}
				return answer{}
			}
		}
		return answer{errors.New("the broker's answer leaves the partition out"), true}
	}
}

// mayHaveLeft is false for failures that come before a request is written.
func mayHaveLeft(err error) bool {
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return false
	}
	_, unrouted := errors.AsType[*produce.Error](err)
	return !unrouted
}
