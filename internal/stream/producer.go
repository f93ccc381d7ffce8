package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go"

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
// share the next one, so batches grow with the load.
//
// kafka-go's Writer is not used: it fails a whole batch for one record, gives up after seconds,
// and may still send a record after its context has ended.
type Producer struct {
	cluster *Cluster
	topic   string
	failure atomic.Pointer[writeFailure]

	mu sync.Mutex
	// queues has an entry for each leader whose sender runs. A sender ends with its queue, or with its last request's time-out.
	queues map[string][]*parcel
}

// writeFailure is how the last request ended. err is nil after a success.
type writeFailure struct {
	err error
	at  time.Time
}

// parcel holds, in order, records of one call of Produce for one partition. Parcels may share a batch, but a parcel is never split
// across two.
type parcel struct {
	records   []*Record
	bytes     int
	partition int
	// alone gives the parcel a batch of its own. It is set once a shared batch has been refused, to find the record at fault.
	alone bool
	// leader is the broker of the parcel's latest try, and answer receives that try's result.
	leader string
	answer chan answer
}

type answer struct {
	err error
	// unconfirmed is set where the record may be in the log although err is not nil.
	unconfirmed bool
}

// Producer returns a producer for a topic.
func (c *Cluster) Producer(topic string) *Producer {
	return &Producer{cluster: c, topic: topic, queues: map[string][]*parcel{}}
}

// Receipt is what became of some records.
type Receipt struct {
	// Unconfirmed is set where a try went unanswered, so that a copy may reach the log later.
	Unconfirmed bool
	// Refused has an ErrRefused for each record that the topic will not take. Kafka has all the others.
	Refused map[*Record]error
}

// Produce tries until Kafka has taken or refused each record, and fails only when ctx ends.
// It keeps the order of the records with one key. Calls for one key must not overlap.
func (p *Producer) Produce(ctx context.Context, records ...*Record) (receipt Receipt, err error) {
	var known *layout
	err = wait.Until(ctx, func() (err error) {
		known, err = p.cluster.layout(ctx, p.topic)
		return err
	}, func(err error) { p.failure.Store(&writeFailure{err, time.Now()}) })
	if err != nil {
		return receipt, fmt.Errorf("writing to %s: %w", p.topic, err)
	}
	waiting := pack(records, len(known.leaders))
	for pause := wait.NewBackoff(); len(waiting) > 0; {
		waiting, err = p.round(ctx, waiting, &receipt)
		if err != nil && !pause.Sleep(ctx) {
			return receipt, fmt.Errorf("writing to %s: %w", p.topic, errors.Join(err, ctx.Err()))
		}
	}
	return receipt, nil
}

// pack sorts records into parcels, and returns a list of parcels for each partition that has any.
func pack(records []*Record, partitions int) (lists [][]*parcel) {
	for _, record := range records {
		partition := int(murmur.Hash(record.Key) % int64(partitions))
		i := slices.IndexFunc(lists, func(list []*parcel) bool { return list[0].partition == partition })
		if i < 0 {
			i = len(lists)
			lists = append(lists, nil)
		}
		if len(lists[i]) == 0 || lists[i][len(lists[i])-1].bytes+record.size() >= batchBytes {
			lists[i] = append(lists[i], &parcel{partition: partition})
		}
		last := lists[i][len(lists[i])-1]
		last.records = append(last.records, record)
		last.bytes += record.size()
	}
	return lists
}

// round offers the first parcel of each partition, and returns what is left to send.
func (p *Producer) round(ctx context.Context, lists [][]*parcel, receipt *Receipt) (left [][]*parcel, failure error) {
	for _, list := range lists {
		p.offer(ctx, list[0])
	}
	// The parcels share one grace, so that a stop takes no longer with many partitions.
	giveUpAt := sync.OnceValue(func() time.Time { return time.Now().Add(answerGrace) })
	for _, list := range lists {
		first := list[0]
		result := p.await(ctx, first, giveUpAt)
		receipt.Unconfirmed = receipt.Unconfirmed || result.unconfirmed
		switch {
		case result.err == nil:
			list = list[1:]
		case refused(result.err) && first.alone:
			if receipt.Refused == nil {
				receipt.Refused = map[*Record]error{}
			}
			receipt.Refused[first.records[0]] = fmt.Errorf("a record of %d bytes for %s was %w: %w", len(first.records[0].Value), p.topic,
				ErrRefused, result.err)
			list = list[1:]
		case refused(result.err):
			list = append(first.singly(), list[1:]...)
		default:
			failure = result.err
		}
		if len(list) > 0 {
			left = append(left, list)
		}
	}
	return left, failure
}

func (d *parcel) singly() (parcels []*parcel) {
	for i, record := range d.records {
		parcels = append(parcels, &parcel{records: d.records[i : i+1], bytes: record.size(), partition: d.partition, alone: true})
	}
	return parcels
}

// Check fails while writes to the topic are failing and being tried again. Reading the topic would not show that.
func (p *Producer) Check() error {
	if last := p.failure.Load(); last != nil && last.err != nil && time.Since(last.at) < requestTimeout {
		return fmt.Errorf("writing to %s: %w", p.topic, last.err)
	}
	return nil
}

func refused(err error) bool {
	return errors.Is(err, kafka.MessageSizeTooLarge) || errors.Is(err, kafka.RecordListTooLarge) || errors.Is(err, kafka.InvalidRecord)
}

// offer queues a parcel for its partition's leader, or else answers it with the failure.
func (p *Producer) offer(ctx context.Context, d *parcel) {
	d.answer = make(chan answer, 1)
	known, err := p.cluster.layout(ctx, p.topic)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		d.answer <- answer{err: err}
		return
	}
	d.partition %= len(known.leaders) // The topic may have been made anew, with fewer.
	d.leader = known.leaders[d.partition].address
	p.mu.Lock()
	defer p.mu.Unlock()
	queue, sending := p.queues[d.leader]
	p.queues[d.leader] = append(queue, d)
	if !sending {
		go p.send(d.leader) //nolint:gosec // The sender serves every caller, so it has the context of none.
	}
}

// await returns a parcel's answer. Once ctx has ended it withdraws the parcel, or waits until giveUpAt if that has left.
func (p *Producer) await(ctx context.Context, d *parcel, giveUpAt func() time.Time) answer {
	select {
	case result := <-d.answer:
		return result
	case <-ctx.Done():
	}
	if p.withdraw(d) {
		return answer{err: ctx.Err()}
	}
	select {
	case result := <-d.answer:
		return result
	case <-time.After(time.Until(giveUpAt())):
		return answer{ctx.Err(), true}
	}
}

// withdraw takes a parcel off its queue, and reports whether it was still there.
func (p *Producer) withdraw(d *parcel) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.Index(p.queues[d.leader], d)
	if i >= 0 {
		p.queues[d.leader] = slices.Delete(p.queues[d.leader], i, i+1)
	}
	return i >= 0
}
