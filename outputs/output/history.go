package output

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/model"
)

// historyKind is the kind of job that adds the messages from before the consumer's position to the table, while live messages go on.
// It is needed after an upgrade from a release without the table, and where rows lack an internalContent that is now wanted. The key
// is "combined" or "forced" for a topic, or else the name of an output with OldCopies. The job keeps its progress in its Cause.
const historyKind queue.Kind = "history"

const (
	historyPage    = 2000
	historyWriters = 64
)

func (s *Set) historyTopics() map[string]string {
	return map[string]string{"combined": s.env.Kafka.CombinedTopic, "forced": s.env.Kafka.ForcedTopic}
}

func (s *Set) queueHistory(tx sqldb.Querier) {
	for key := range s.historyTopics() {
		tx.Defer(queue.Add(queue.Job{Kind: historyKind, Key: key})...)
	}
}

// earlierGroups names the consumer groups that the outputs had before they shared one.
func (s *Set) earlierGroups() (groups []string) {
	for _, f := range s.followers {
		if !f.remote {
			groups = append(groups, s.env.Kafka.Own(f.name))
		}
	}
	return groups
}

func (s *Set) historyWorker() queue.Worker {
	return queue.Worker{Kind: historyKind, Slots: 1, Do: queue.Each(s.readHistory), LongestBackoff: longestBackoff}
}

func (s *Set) readHistory(ctx context.Context, job *queue.Job) error {
	if topic, isTopic := s.historyTopics()[job.Key]; isTopic {
		return s.readTopic(ctx, job, topic)
	}
	at := slices.Index(names(s.chosen), job.Key)
	if at < 0 { // Another replica may have the output on, or this one later.
		job.Again(time.Now().Add(time.Minute), queue.Routine)
		return nil
	}
	return s.handOver(ctx, job, s.chosen[at].Describe().OldCopies)
}

var errNotStarted = errors.New("the outputs' consumer has not started yet")

// readTopic adds one page of a topic's history to the table, and has the job run again while any history is left.
func (s *Set) readTopic(ctx context.Context, job *queue.Job, topic string) error {
	unread, err := s.unreadHistory(ctx, job, topic)
	if errors.Is(err, errNotStarted) {
		job.Again(time.Now().Add(time.Second), queue.Normal)
		return nil
	}
	partition := slices.IndexFunc(unread, func(span stream.Span) bool { return span.First < span.End })
	if err != nil || partition < 0 {
		return err
	}
	page := unread[partition]
	page.End = min(page.End, page.First+historyPage)
	if err := s.readPage(ctx, topic, partition, page); err != nil {
		return err
	}
	unread[partition].First = page.End
	progress, err := json.Marshal(unread)
	job.Cause = string(progress)
	job.Again(time.Now(), queue.Normal)
	return err
}

// unreadHistory returns the offsets that the job has yet to read, as a span for each partition. A span ends where the consumer stood
// when the job began.
func (s *Set) unreadHistory(ctx context.Context, job *queue.Job, topic string) ([]stream.Span, error) {
	spans, err := s.env.Cluster.Spans(ctx, topic)
	if err != nil {
		return nil, err
	}
	var unread []stream.Span
	if job.Cause != "" {
		err = json.Unmarshal([]byte(job.Cause), &unread)
	} else {
		unread, err = s.beforeConsumer(ctx, topic, len(spans))
	}
	unread = unread[:min(len(unread), len(spans))]
	for partition := range unread {
		unread[partition].First = max(unread[partition].First, spans[partition].First)
		unread[partition].End = min(unread[partition].End, spans[partition].End)
	}
	return unread, err
}

func (s *Set) beforeConsumer(ctx context.Context, topic string, partitions int) ([]stream.Span, error) {
	positions, err := s.env.Store.Positions(ctx, s.group(), topic)
	if err != nil {
		return nil, err
	}
	if len(positions) < partitions {
		return nil, errNotStarted
	}
	spans := make([]stream.Span, partitions)
	for partition := range spans {
		spans[partition].End = positions[partition].Offset
	}
	return spans, nil
}

func (s *Set) readPage(ctx context.Context, topic string, partition int, page stream.Span) error {
	writers, ctx := errgroup.WithContext(ctx)
	writers.SetLimit(historyWriters)
	err := s.env.Cluster.Read(ctx, topic, partition, page, func(record *stream.Record) {
		memory := s.env.Budget.Lease(budget.Event)
		err := memory.Grow(ctx, workFactor*int64(len(record.Value)))
		writers.Go(func() error {
			defer memory.Release()
			if err != nil {
				return err
			}
			return s.addIfLast(ctx, record.Value)
		})
	})
	return errors.Join(writers.Wait(), err)
}

// addIfLast adds a record to the table only if it is its document's last message, so that readers get no outdated states from the
// history.
func (s *Set) addIfLast(ctx context.Context, record []byte) error {
	message, err := model.ParseMessage(record)
	if err != nil || message.Version <= 0 {
		return nil //nolint:nilerr // The consumer has reported it.
	}
	last, err := s.env.Store.LastVersions(s.env.DB.Read(ctx), []model.UUID{message.UUID})
	if err != nil || last[message.UUID] != message.Version {
		return err
	}
	_, err = s.env.Messages.Add(ctx, message, record)
	return err
}
