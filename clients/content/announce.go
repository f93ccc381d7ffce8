package content

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/clients"
	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story"
	"post-publication-combiner/processor"
	"post-publication-combiner/processor/intake"
)

// Origin is the Origin-System-Id of the store's events.
const Origin = "builtin-content-store"

const (
	topicPartitions = 6
	topicRetention  = 7 * 24 * time.Hour
	// announceTurn is how long a large request's job runs before it is rescheduled, so that its progress shows in the queue.
	announceTurn = 5 * time.Second
)

// Topics returns the two output and the two input topics, with the settings that they are created with. The combined topic is first.
func (s *Store) Topics() (topics []stream.Topic) {
	for _, name := range []string{s.kafka.CombinedTopic, s.kafka.ForcedTopic, s.kafka.ContentTopic, s.kafka.MetadataTopic} {
		topics = append(topics, stream.Topic{
			Name: name, Partitions: topicPartitions, MaxRecordBytes: model.MaxRecordBytes + 1<<20, Retention: topicRetention,
		})
	}
	return topics
}

// CheckWrites fails while Kafka does not take the announcements.
func (s *Store) CheckWrites() error {
	return errors.Join(s.contentEvents.Check(), s.annotationsEvents.Check())
}

// Run does the store's background work until ctx ends. looks are the processor's workers, of which Run also runs the worker for deletes,
// since no replica owns a document's partition while Kafka is unreachable.
func (s *Store) Run(ctx context.Context, looks []queue.Worker) {
	var loops sync.WaitGroup
	defer loops.Wait()
	loops.Go(func() { s.sweep(ctx) })
	loops.Go(func() { s.runEditions(ctx) })
	deletes := slices.DeleteFunc(looks, func(w queue.Worker) bool { return w.Kind != store.Delete })
	s.queue.Run(ctx, queue.Everything, append(deletes,
		queue.Worker{Kind: store.Announce, Slots: 64, Do: queue.Each(s.announce), LongestBackoff: 5 * time.Second},
		queue.Worker{Kind: scrubKind, Slots: 1, Do: queue.Each(s.scrub), LongestBackoff: time.Hour})...)
}

func announcement(id string, request Request) queue.Job {
	return queue.Job{Kind: store.Announce, Key: id, TransactionID: request.TransactionID}
}

// change is a write that has yet to be announced. size is the present size of its document and annotations.
type change struct {
	ordinal       int
	id            model.UUID
	ofAnnotations bool
	size          int64
}

// announce sends an event for each change of a request.
func (s *Store) announce(ctx context.Context, job *queue.Job) error {
	if err := s.awaitCaughtUp(ctx, clients.Caller{}); err != nil {
		return err
	}
	for end := time.Now().Add(announceTurn); time.Now().Before(end); {
		changes, err := listChanges(s.db.Read(ctx), job.Key, store.PageSize)
		if err != nil || len(changes) == 0 {
			return err
		}
		count := fitInPage(changes)
		if err := s.announcePage(ctx, job, changes[:count]); err != nil {
			return err
		}
		if count == len(changes) && count < store.PageSize {
			return nil
		}
	}
	job.Again(time.Now(), queue.Normal)
	return nil
}

// fitInPage returns how many of the first changes fit in pageBytes, but at least 1.
func fitInPage(changes []change) int {
	count, size := 1, changes[0].size
	for ; count < len(changes) && size+changes[count].size <= pageBytes; count++ {
		size += changes[count].size
	}
	return count
}

// announcePage sends the events for some changes, and then erases the bodies that the changes have replaced.
func (s *Store) announcePage(ctx context.Context, job *queue.Job, changes []change) error {
	ids := make([]model.UUID, len(changes))
	var size int64
	for i, c := range changes {
		ids[i] = c.id
		size += c.size
	}
	memory := s.budget.Lease(budget.Event)
	defer memory.Release()
	if err := memory.Grow(ctx, 2*size); err != nil {
		return err
	}
	finish := append(eraseOldBodies(s.db, ids), dropChanges(job.Key, changes[len(changes)-1].ordinal))
	if changes[0].ofAnnotations { // A change of annotations is the only change of its request.
		list, at, err := loadLiveAnnotations(s.db.Read(ctx), ids[0])
		if err != nil {
			return err
		}
		e := event{id: ids[0], messageType: annotationsType, at: at, payload: annotationsPayload(ids[0], list)}
		if err := send(ctx, s.annotationsEvents, job.TransactionID, e); err != nil {
			return err
		}
		return s.db.Commit(ctx, finish...)
	}

	revisions, err := loadAllLive(ctx, s.db, ids)
	if err != nil {
		return err
	}
	events := make([]event, len(ids))
	for i, id := range ids {
		events[i] = contentEvent(revisions[id])
	}
	if slices.ContainsFunc(ids, func(id model.UUID) bool { return revisions[id].deleted() }) {
		finish = append(finish, queue.Add(scrubSoon())...)
	}
	if err := send(ctx, s.contentEvents, job.TransactionID, events...); err != nil {
		return err
	}
	return s.db.Commit(ctx, finish...)
}

// The Message-Type of each kind of event.
const (
	contentType     = "cms-content-published"
	annotationsType = "concept-annotation"
)

// event has a document's state at the time of announcing, so that text which has been deleted meanwhile is never sent.
type event struct {
	id          model.UUID
	messageType string
	at          time.Time
	payload     jsontext.Value
	// annotationsCleared is when the document lost its annotations. A rewound store learns from it of a delete that a later write overtook
	// before the delete was announced.
	annotationsCleared time.Time
	firstPublished     time.Time
}

func contentEvent(r liveRevision) event {
	return event{r.UUID, contentType, r.Modified, r.announcedPayload(), r.annotationsCleared, r.firstPublished}
}

// addedUUID returns the members that are put in front of the payload of a redirect or a gone item that has replaced another document's
// page. Such an item has no UUID of its own, and an event is about the document that its payload names.
func addedUUID(id model.UUID) []byte { return fmt.Appendf(nil, `{"uuidAdded":true,"uuid":%q,`, id) }

func withoutAddedUUID(payload jsontext.Value, id model.UUID) jsontext.Value {
	if rest, found := bytes.CutPrefix(payload, addedUUID(id)); found {
		return append(jsontext.Value("{"), rest...)
	}
	return payload
}

func (r liveRevision) announcedPayload() jsontext.Value {
	if !r.exists() || !r.standsIn {
		return r.payload()
	}
	if id, _ := story.Identify(&model.Document{Object: rawjson.ObjectOf(r.Body)}); id == r.UUID {
		return r.Body
	}
	return append(addedUUID(r.UUID), r.Body[1:]...)
}

func annotationsPayload(id model.UUID, list jsontext.Value) jsontext.Value {
	if list == nil {
		list = jsontext.Value("[]")
	}
	return fmt.Appendf(nil, `{"uuid":%q,"annotations":%s}`, id, list)
}

func (e event) record(transactionID string) *stream.Record {
	headers := model.Headers{
		{Name: model.HeaderRequestID, Value: transactionID}, {Name: model.HeaderMessageType, Value: e.messageType},
		{Name: model.HeaderOrigin, Value: Origin}, {Name: model.HeaderContentType, Value: "application/json"},
	}
	value := headers.Append(make([]byte, 0, len(e.payload)+512))
	value = fmt.Appendf(value, `{"contentUri":"urn:uuid:%s","lastModified":%q`, e.id, stamp(e.at))
	value = model.AppendFirstPublished(value, e.firstPublished)
	if !e.annotationsCleared.IsZero() {
		value = fmt.Appendf(value, `,%q:%q`, annotationsClearedMember, stamp(e.annotationsCleared))
	}
	value = append(value, `,"payload":`...)
	return &stream.Record{Key: []byte(e.id), Value: append(append(value, e.payload...), '}')}
}

// send produces events. An event that the topic refuses as too large is sent again with only its UUID as the payload, which is enough,
// since the processor reads the document from the store.
func send(ctx context.Context, topic *stream.Producer, transactionID string, events ...event) error {
	records := make([]*stream.Record, len(events))
	for i, e := range events {
		records[i] = e.record(transactionID)
	}
	receipt, err := topic.Produce(ctx, records...)
	if err != nil || len(receipt.Refused) == 0 {
		return err
	}
	var brief []*stream.Record
	for i, e := range events {
		if receipt.Refused[records[i]] != nil {
			e.payload = fmt.Appendf(nil, `{"uuid":%q}`, e.id)
			brief = append(brief, e.record(transactionID))
		}
	}
	receipt, err = topic.Produce(ctx, brief...)
	for _, refusal := range receipt.Refused {
		return refusal
	}
	return err
}

// deleteCopy returns the job that applies a delete at once, without waiting for its event to pass through Kafka.
func deleteCopy(id model.UUID, transactionID string) queue.Job {
	now := time.Now()
	record := contentEvent(liveRevision{Revision: Revision{UUID: id, Modified: now}}).record(transactionID).Value
	copied := &model.Event{UUID: id, Kind: model.TriggerContent, Written: now}
	copied.Headers = model.Headers{{Name: model.HeaderRequestID, Value: transactionID}}
	return intake.DeleteCopy(processor.Event{Event: copied, Record: record}, now)
}
