// Package processor looks at documents. A look loads a document's row, gathers the facts that rules.Decide asks for, and carries out
// the decision. The folders below hold the rules, and everything that leads to a look: intake, dependencies, passes and the brake.
//
// Start with look.go, which has the steps that every message goes through. Events, jobs and force requests all end there.
package processor

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/sirupsen/logrus"

	"post-publication-combiner/internal/batch"
	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/internal/tracing"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/dependencies"
	"post-publication-combiner/processor/facts"
	"post-publication-combiner/processor/rules"
)

// Store is the part of store.Store that is needed here.
type Store interface {
	dependencies.Store
	Save(ctx context.Context, row *store.Document, follow store.FollowUps) (saved bool, err error)
	Settle(ctx context.Context, row *store.Document, settlement store.Settlement) error
	Removals(ctx context.Context, ids []model.UUID) (map[model.UUID]int64, error)
	EdgesOf(ctx context.Context, dependant model.UUID) ([]store.Edge, error)
	Payloads(ctx context.Context, jobs ...*queue.Job) ([][]byte, error)
	IsCatchingUp(ctx context.Context) (bool, error)
}

// Topic is the part of stream.Producer that is needed here.
type Topic interface {
	Produce(ctx context.Context, records ...*stream.Record) (stream.Receipt, error)
	Find(ctx context.Context, key []byte, since time.Time, match func(*stream.Record) bool) (*stream.Record, error)
}

// Parts is everything that a processor touches. The simulation gives it stand-ins.
type Parts struct {
	Store   Store
	Sources *facts.Sources
	Paths   []model.DependencyPath
	// ShowsImplied is set where an output shows the dependencies that the FT's format implies.
	ShowsImplied     bool
	Combined, Forced Topic
	// Budget bounds the upstream answers and the stored events in memory.
	Budget *budget.Budget
	// Now is the replica's one clock.
	Now      func() time.Time
	Registry prometheus.Registerer
	Log      logrus.FieldLogger
	Tracer   *tracing.Tracer
	// Observe, where set, is told what has become of each event.
	Observe func(Event, *rules.Decision)
}

// Processor runs one replica's looks.
type Processor struct {
	Parts
	graph   *dependencies.Graph
	metrics metrics

	// looking lets the looks at a document take turns, so that they do not make each other start again. sending allows each document
	// one unacknowledged write. retrying gives a document's parked events to one worker at a time.
	looking, sending, retrying keyLocks
	forcing                    batch.Lanes[*forceRequest]
}

// New starts nothing: the caller gives Handle and Park the events, and runs the Workers.
func New(parts Parts) *Processor {
	p := &Processor{Parts: parts, metrics: newMetrics(parts.Registry)}
	p.graph = dependencies.New(parts.Store, parts.Sources, parts.Paths, parts.ShowsImplied, parts.Budget, parts.Now)
	p.forcing.Run = p.forceAll
	return p
}

func (p *Processor) lease(stage budget.Stage, trigger rules.Trigger) *budget.Lease {
	if trigger.Priority == rules.Urgent {
		return p.Budget.UrgentLease(stage)
	}
	return p.Budget.Lease(stage)
}

func (p *Processor) topic(topic rules.Topic) Topic {
	if topic == rules.Forced {
		return p.Forced
	}
	return p.Combined
}

// LastMessage reads a document's newest message back from Kafka. It is nil where the topics do not hold it.
func (p *Processor) LastMessage(ctx context.Context, row *store.Document) (message *model.Message, err error) {
	version, topic := row.Delivery.Version, p.Forced
	if version == 0 {
		return nil, nil
	}
	if row.Delivery.CombinedVersion == version {
		topic = p.Combined
	}
	// A version is also the time at which its message was written, which says where to look.
	_, err = topic.Find(ctx, []byte(row.UUID), time.UnixMicro(version).Add(-time.Second), func(record *stream.Record) bool {
		if read, err := model.ParseMessage(record.Value); err == nil && read.Version == version {
			message = read
		}
		return message != nil
	})
	return message, err
}
