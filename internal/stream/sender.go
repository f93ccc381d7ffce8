package stream

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/produce"

	"post-publication-combiner/internal/batch"
)

// send keeps one request out with a leader, for as long as parcels wait for it.
func (p *Producer) send(leader string) {
	to := route{leader, writes}
	for {
		p.cluster.pool.awaitQuota(context.Background(), to)
		batches := p.nextRequest(leader)
		if len(batches) == 0 {
			return
		}
		began, parcels := time.Now(), 0
		answers := p.request(to, batches)
		var failure error
		for partition, sent := range batches {
			parcels += len(sent)
			result := answers(partition)
			if result.err != nil && !refused(result.err) {
				failure = result.err
			}
			for _, d := range sent {
				d.answer <- result
			}
		}
		p.failure.Store(&writeFailure{failure, time.Now()})
		if failure != nil {
			p.cluster.log.WithError(failure).Warnf("Cannot write to %s yet", p.topic)
			p.cluster.refreshSoon()
			p.failMoved(leader, failure)
			time.Sleep(100 * time.Millisecond) // Lets the retries gather in one request, and one log line.
		}
		batch.Linger(began, parcels)
	}
}

// failMoved fails the parcels that wait for a broker which no longer leads their partition, so that they do not wait out its silence too.
func (p *Producer) failMoved(leader string, failure error) {
	known, err := p.cluster.layout(context.Background(), p.topic)
	if err != nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queues[leader] = slices.DeleteFunc(p.queues[leader], func(d *parcel) bool {
		moved := known.leaderOf(d.partition).address != leader
		if moved {
			d.answer <- answer{err: failure}
		}
		return moved
	})
}

// nextRequest takes a batch for each partition off a leader's queue, and removes the queue once it is empty, which ends its sender.
func (p *Producer) nextRequest(leader string) map[int][]*parcel {
	p.mu.Lock()
	defer p.mu.Unlock()
	batches, sizes, total := map[int][]*parcel{}, map[int]int{}, 0
	p.queues[leader] = slices.DeleteFunc(p.queues[leader], func(d *parcel) bool {
		size := d.bytes
		if d.alone {
			size = max(size, batchBytes)
		}
		if total >= requestBytes || len(batches[d.partition]) > 0 && sizes[d.partition]+size >= batchBytes {
			return false
		}
		batches[d.partition] = append(batches[d.partition], d)
		sizes[d.partition] += size
		total += size
		return true
	})
	if len(batches) == 0 {
		delete(p.queues, leader)
	}
	return batches
}

func (p *Producer) request(to route, batches map[int][]*parcel) (answerFor func(partition int) answer) {
	topic := produce.RequestTopic{Topic: p.topic}
	for partition, parcels := range batches {
		var records []protocol.Record
		for _, d := range parcels {
			for _, r := range d.records {
				records = append(records, protocol.Record{Key: protocol.NewBytes(r.Key), Value: protocol.NewBytes(r.Value),
					Headers: r.Headers})
			}
		}
		topic.Partitions = append(topic.Partitions, produce.RequestPartition{
			Partition: int32(partition), RecordSet: protocol.RecordSet{Version: 2, Records: protocol.NewRecordReader(records...)},
		})
	}
	response, err := p.cluster.pool.call(context.Background(), to, requestTimeout,
		&produce.Request{Acks: -1, Timeout: brokerTimeoutMs, Topics: []produce.RequestTopic{topic}})
	if err == nil {
		p.cluster.pool.throttle(to, response.(*produce.Response).ThrottleTimeMs)
	}
	return func(partition int) answer {
		if err != nil {
			return answer{err, !errors.Is(err, errNotSent)}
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
