package output

import (
	"context"
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/sirupsen/logrus"
	"golang.org/x/sync/semaphore"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/internal/tracing"
	"post-publication-combiner/model"
)

// The window is enough to fill a group commit, and small enough for five outputs to fit beside the processor.
const (
	windowRecords = 128
	windowBytes   = 2 << 20
	// postgresWriters leaves connections for routes and background work, which would otherwise queue behind a whole window.
	postgresWriters = 4
	// Working on a message takes several times its size. So all outputs together take turns with those over largeMessage,
	// which wait in Kafka, and work on largeBytes of them at a time.
	largeMessage, largeBytes = 1 << 20, 8 << 20
)

// LateApplier is an Applier to which a message still matters when a later one has overtaken it, as a takedown does.
type LateApplier interface {
	// ApplyLate runs in place of the message's Change, also for every repeat and replay.
	ApplyLate(q sqldb.Querier, message *model.Message) error
}

// applier feeds one output, and keeps it from going back to an older version.
type applier struct {
	Applier
	name        string
	description Description
	db          *sqldb.DB
	cluster     *stream.Cluster
	log         logrus.FieldLogger
	messages    *prometheus.CounterVec
	writers     *semaphore.Weighted
	// large is shared by all appliers.
	large  *semaphore.Weighted
	tracer *tracing.Tracer
}

func newApplier(output Applier, d Description, env *Env, messages *prometheus.CounterVec, large *semaphore.Weighted) *applier {
	writers := int64(windowRecords)
	if env.DB.Postgres() {
		writers = postgresWriters
	}
	return &applier{output, d.Name, d, env.DB, env.Cluster, env.Log.WithField("output", d.Name), messages, semaphore.NewWeighted(writers), large, env.Tracer}
}

func (a *applier) handleAll(ctx context.Context, records []*stream.Record) error {
	for _, record := range records {
		outcome, err := a.handle(ctx, record)
		if err != nil {
			return err
		}
		a.messages.WithLabelValues(a.name, outcome).Inc()
	}
	return nil
}

func (a *applier) handle(ctx context.Context, record *stream.Record) (outcome string, err error) {
	if size := max(len(record.Value), record.Left); size > largeMessage {
		share := min(int64(size), largeBytes)
		if err := a.large.Acquire(ctx, share); err != nil {
			return "", err
		}
		defer a.large.Release(share)
	}
	record, err = a.cluster.Whole(ctx, record)
	if err != nil || record == nil {
		return "unreadable", err
	}
	message, err := model.ParseMessage(record.Value)
	if err != nil {
		a.log.WithError(err).Warnf("Offset %d of %s, partition %d, is not a combined message", record.Offset, record.Topic, record.Partition)
		return "unreadable", nil
	}
	if message.Version <= 0 {
		return "unversioned", nil
	}
	span := a.tracer.Start("output "+a.name, tracing.Subject{Parent: message.Headers.Get(tracing.Header), UUID: string(message.UUID), TransactionID: message.Headers.Get(model.HeaderRequestID)})
	defer func() {
		span.Set("outcome", outcome)
		span.End(err)
	}()
	change, err := a.Apply(ctx, message)
	if err == nil {
		outcome, err = "applied", a.commit(ctx, message, "", change)
	}
	if a.db.Permanent(err) {
		err = Reject(err)
	}
	if problem := err; isRejection(problem) {
		outcome, err = "rejected", a.commit(ctx, message, problem.Error(), nil)
		if err == nil {
			a.log.WithError(problem).WithFields(logrus.Fields{"uuid": message.UUID, "transaction_id": message.Headers.Get(model.HeaderRequestID)}).
				Warn("The output cannot use this message, and keeps its last good result")
		}
	}
	if errors.Is(err, errSuperseded) {
		return "superseded", nil
	}
	return outcome, err
}

var errSuperseded = errors.New("this version, or a later one, has been applied")

func (a *applier) commit(ctx context.Context, message *model.Message, problem string, change Change) error {
	if err := a.writers.Acquire(ctx, 1); err != nil {
		return err
	}
	defer a.writers.Release(1)
	superseded, shows := false, ""
	if a.description.Public {
		shows = shownTargets(message)
	}
	write := a.db.Write
	if len(message.Body) > largeMessage {
		write = a.db.WriteMany
	}
	err := write(ctx, func(q sqldb.Querier) error {
		newer, err := advance(q, a.name, message, problem, shows)
		if err != nil {
			return err
		}
		superseded = !newer
		if late, ok := a.Applier.(LateApplier); ok && superseded && problem == "" {
			return late.ApplyLate(q, message)
		} else if superseded || change == nil {
			return nil
		}
		return change(q)
	})
	if err == nil && superseded {
		return errSuperseded
	}
	return err
}
