package processor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"post-publication-combiner/internal/stream"
)

const (
	deadLetterPrefix = "Dead-Letter-"
	previewBytes     = 2000
)

// ErrNoSuchLetter means that the dead-letter topic has no record at a position.
var ErrNoSuchLetter = errors.New("there is no such dead letter")

// Position is a place in the dead-letter topic.
type Position struct {
	Partition int   `json:"partition"`
	Offset    int64 `json:"offset"`
}

// DeadLetter describes a record that could not be read.
type DeadLetter struct {
	Position
	Time   time.Time `json:"time"`
	Reason string    `json:"reason"`
	// Source is the topic, partition and offset that it came from.
	Source  string `json:"source"`
	Size    int    `json:"size"`
	Preview string `json:"preview"`
}

func source(topic, partition, offset string) string { return topic + "/" + partition + "/" + offset }

func (p *Processor) deadLetter(ctx context.Context, record *stream.Record, reason error) error {
	header := func(name, value string) stream.Header {
		return stream.Header{Key: deadLetterPrefix + name, Value: []byte(value)}
	}
	own := []stream.Header{
		header("Reason", reason.Error()), header("Topic", record.Topic),
		header("Partition", strconv.Itoa(record.Partition)), header("Offset", strconv.FormatInt(record.Offset, 10)),
	}
	_, err := produceOne(ctx, p.deadLetters, &stream.Record{Key: record.Key, Value: record.Value, Headers: append(ownHeaders(record), own...)})
	if errors.Is(err, stream.ErrRefused) {
		// Only a topic with a lower limit than the source's refuses. The letter then says where the whole record is.
		_, err = produceOne(ctx, p.deadLetters, &stream.Record{Value: preview(record), Headers: append(own, header("Truncated", "true"))})
	}
	if err == nil {
		p.metrics.deadLetters.Inc()
		p.log.WithError(reason).WithFields(logrus.Fields{"topic": record.Topic, "partition": record.Partition, "offset": record.Offset}).
			Error("A record cannot be read, and is kept as a dead letter")
	}
	return err
}

func preview(record *stream.Record) []byte {
	return record.Value[:min(len(record.Value), previewBytes)]
}

// ownHeaders are those that the record's publisher gave it.
func ownHeaders(record *stream.Record) []stream.Header {
	return slices.DeleteFunc(slices.Clone(record.Headers), func(h stream.Header) bool { return strings.HasPrefix(h.Key, deadLetterPrefix) })
}

// DeadLetters lists up to limit of those below an offset, newest first, and counts them all.
func (p *Processor) DeadLetters(ctx context.Context, before int64, limit int) (letters []DeadLetter, total int64, err error) {
	spans, err := p.cluster.Spans(ctx, p.config.Kafka.DeadLetterTopic())
	if err != nil {
		return nil, 0, err
	}
	for partition, span := range spans {
		total, span.End = total+span.End-span.First, min(span.End, before)
		span.First = max(span.First, span.End-int64(limit))
		err := p.cluster.Read(ctx, p.config.Kafka.DeadLetterTopic(), partition, span, func(r *stream.Record) {
			header := func(name string) string { return r.Header(deadLetterPrefix + name) }
			letters = append(letters, DeadLetter{
				Position{r.Partition, r.Offset}, r.Time.UTC(), header("Reason"), source(header("Topic"), header("Partition"), header("Offset")), len(r.Value), string(preview(r)),
			})
		})
		if err != nil {
			return nil, 0, err
		}
	}
	slices.SortFunc(letters, func(a, b DeadLetter) int { return cmp.Or(cmp.Compare(b.Offset, a.Offset), b.Time.Compare(a.Time)) })
	return letters[:min(len(letters), limit)], total, nil
}

// Replay sends a dead letter through intake again. Where it still cannot be used, problem says why, and no second letter is made.
func (p *Processor) Replay(ctx context.Context, at Position) (problem, err error) {
	spans, err := p.cluster.Spans(ctx, p.config.Kafka.DeadLetterTopic())
	var letter *stream.Record
	if err == nil && at.Partition >= 0 && at.Partition < len(spans) && spans[at.Partition].First <= at.Offset && at.Offset < spans[at.Partition].End {
		err = p.cluster.Read(ctx, p.config.Kafka.DeadLetterTopic(), at.Partition, stream.Span{First: at.Offset, End: at.Offset + 1}, func(r *stream.Record) { letter = r })
	}
	if err != nil {
		return nil, err
	} else if letter == nil {
		return nil, fmt.Errorf("partition %d, offset %d: %w", at.Partition, at.Offset, ErrNoSuchLetter)
	}
	work, problem := p.workRecord(&stream.Record{Topic: letter.Header(deadLetterPrefix + "Topic"), Time: letter.Time, Value: letter.Value, Headers: ownHeaders(letter)})
	if problem != nil {
		return problem, nil
	}
	if _, err = produceOne(ctx, p.work, work); errors.Is(err, stream.ErrRefused) {
		return err, nil
	}
	return nil, err
}
