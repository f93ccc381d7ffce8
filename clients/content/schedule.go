package content

import (
	"context"
	"errors"
	"fmt"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/model"
)

// editionsKind follows up a change of the waiting editions of the document that is its key, and stays as the timer of its schedule.
//
// No other kind will do. A replica of 8666825 takes the jobs of every kind that it knows, and would end the timer without
// publishing; and operators see a waiting announcement as a backlog.
const editionsKind queue.Kind = "content-editions"

// runEditions runs the jobs of editionsKind until ctx ends. It first reads from Kafka which schedules have been cancelled, since a rewind
// of the database is not always noticed.
func (s *Store) runEditions(ctx context.Context) {
	warn := func(err error) {
		s.log.WithError(err).Warn("Schedules wait until Kafka has said which of them were cancelled")
	}
	if wait.Until(ctx, func() error { return s.regainEnds(ctx) }, warn) != nil {
		return
	}
	s.queue.Run(ctx, queue.Everything,
		queue.Worker{Kind: editionsKind, Slots: 4, Batch: 100, Do: s.followEditions, LongestBackoff: 5 * time.Second})
}

func (s *Store) followEditions(ctx context.Context, jobs []*queue.Job) error {
	if err := s.CheckCaughtUp(ctx); err != nil {
		return err
	}
	ids := make([]model.UUID, len(jobs))
	for i, job := range jobs {
		ids[i] = model.UUID(job.Key)
	}
	documents, err := s.publishDue(ctx, jobs, ids)
	if err != nil {
		return err
	}
	if err := errors.Join(s.eraseEnded(ctx, ids), s.recordEnds(ctx, documents)); err != nil {
		return err
	}
	for i, d := range documents {
		if d.scheduled.exists() {
			jobs[i].Again(d.scheduled.PublishAt.Add(time.Millisecond), queue.Urgent) // The queue keeps whole milliseconds.
		}
	}
	return nil
}

// publishDue publishes the schedules that are due, and returns the documents as they then are. Editions that one request has scheduled go
// live together, with that request's transaction id.
func (s *Store) publishDue(ctx context.Context, jobs []*queue.Job, ids []model.UUID) ([]*document, error) {
	documents, err := loadDocuments(s.db, s.db.Read(ctx), ids, time.Now())
	if err != nil {
		return nil, err
	}
	due := map[string][]model.UUID{}
	for i, d := range documents {
		if d.isDue(time.Now()) {
			due[jobs[i].TransactionID] = append(due[jobs[i].TransactionID], d.id)
		}
	}
	if len(due) == 0 {
		return documents, nil
	}
	for transactionID, together := range due {
		if err := s.update(ctx, Request{TransactionID: transactionID}, together); err != nil {
			return nil, fmt.Errorf("publishing a scheduled edition: %w", err)
		}
	}
	return loadDocuments(s.db, s.db.Read(ctx), ids, time.Now())
}

// update stores what has happened to some documents since their rows were written: see document.bringUpToDate.
func (s *Store) update(ctx context.Context, request Request, ids []model.UUID) error {
	if err := s.CheckCaughtUp(ctx); err != nil {
		return err
	}
	if request.TransactionID == "" {
		request.TransactionID = model.NewTransactionID()
	}
	return s.db.WriteMany(ctx, func(tx sqldb.Querier) error {
		p := newPlan(s.db, tx, newRequestID(), nil)
		if err := p.load(ids); err != nil {
			return err
		}
		return p.save(request, s.DraftKinds)
	})
}

// eraseEnded erases the bodies that a large request has left for later.
func (s *Store) eraseEnded(ctx context.Context, ids []model.UUID) error {
	statements := eraseOldBodies(s.db, ids)
	erased := new(int64)
	statements[0].Changed = erased
	if err := s.db.Commit(ctx, statements...); err != nil || *erased == 0 {
		return err
	}
	return s.queue.Add(ctx, scrubSoon())
}
