// Package processor turns events into combined messages: intake, combining, dependencies and the work that is put off.
// It may import clients, config, model, store and stream, and does not know that outputs exist.
//
// Start with combine.go, which has the steps that every message goes through.
package processor

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/sirupsen/logrus"
	"golang.org/x/sync/errgroup"

	"post-publication-combiner/clients"
	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/schemas"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/internal/workers"
	"post-publication-combiner/model"
)

const (
	// workRecords keeps every upstream service at its default limit while other records wait for commits.
	workRecords = 512
	// These bound the live events, upstream answers and parked events in memory.
	// Each byte of them is copied twice more on its way to Kafka.
	workBytes   = 16 << 20
	answerBytes = 24 << 20
	parkedBytes = 4 << 20

	workPartitions = 12
	workRetention  = 30 * 24 * time.Hour
	// headerRoom is what the work topic takes on top of the largest event.
	headerRoom = 1 << 20
	// deadLetterBytes is the largest request that a broker takes by default, since being too large is a reason to land there.
	deadLetterBytes = 100 << 20
)

// Upstream is the services that documents are read from.
type Upstream struct {
	Store, Internal, Collections *clients.Documents
	// Policy is nil where there is none.
	Policy *clients.Policy
}

// Processor is one replica's share of the work.
type Processor struct {
	config   *config.Config
	db       *store.Store
	cluster  *stream.Cluster
	upstream Upstream
	schemas  schemas.Set
	log      logrus.FieldLogger
	metrics  metrics

	work, combined, forced, deadLetters *stream.Producer

	// confirmed is closed once the database and the upstream base URLs have proved to be the right ones.
	confirmed chan struct{}
	// turns is held through a whole combine, and sending keeps one unacknowledged message for each document.
	turns, sending         keyLocks
	answers, parkedRecords *budget.Budget
	workers                *workers.Pool
	targets                *targetCache
}

// New connects to nothing yet.
func New(c *config.Config, db *store.Store, cluster *stream.Cluster, upstream Upstream, registry prometheus.Registerer, log logrus.FieldLogger) (*Processor, error) {
	backend, err := schemas.Load(c.SchemasDir, "backend")
	if err != nil {
		return nil, err
	}
	return &Processor{
		config: c, db: db, cluster: cluster, upstream: upstream, schemas: backend, log: log, metrics: newMetrics(registry),
		work: cluster.Producer(c.Kafka.WorkTopic()), deadLetters: cluster.Producer(c.Kafka.DeadLetterTopic()),
		combined: cluster.Producer(c.Kafka.CombinedTopic), forced: cluster.Producer(c.Kafka.ForcedTopic),
		confirmed: make(chan struct{}), answers: budget.New(answerBytes), parkedRecords: budget.New(parkedBytes), targets: newTargetCache(), workers: workers.New(),
	}, nil
}

// Prepare waits for Kafka, creates the service's own topics, and makes sure that the database is the group's.
// It fails with ErrForeignDatabase, or when ctx ends.
func (p *Processor) Prepare(ctx context.Context) error {
	var foreign error
	err := wait.Until(ctx, func() error {
		if err := p.cluster.Ensure(ctx, p.config.Kafka.CombinedTopic, p.ownTopics()...); err != nil {
			return err
		}
		err := p.claimDatabase(ctx)
		if errors.Is(err, ErrForeignDatabase) {
			foreign, err = err, nil
		}
		return err
	}, func(err error) { p.log.WithError(err).Warn("Waiting for Kafka") })
	return errors.Join(err, foreign)
}

func (p *Processor) ownTopics() []stream.Topic {
	return []stream.Topic{
		{Name: p.config.Kafka.WorkTopic(), Partitions: workPartitions, MaxRecordBytes: model.MaxRecordBytes + headerRoom, Retention: workRetention},
		{Name: p.config.Kafka.DeadLetterTopic(), Partitions: 1, MaxRecordBytes: deadLetterBytes},
	}
}

// Run follows Prepare, and works until ctx ends. It fails only with ErrForeignDatabase.
func (p *Processor) Run(ctx context.Context) error {
	work := &stream.Consumer{
		Cluster: p.cluster, Group: p.config.Kafka.WorkTopic(), Topics: []string{p.config.Kafka.WorkTopic()},
		WindowRecords: workRecords, WindowBytes: workBytes, Lane: stream.ByKey, Handle: each(p.handleEvent), Park: each(p.parkEvent), Assigned: p.runPending,
	}
	defer p.workers.Close()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return p.confirmUpstream(ctx) })
	group.Go(func() error { return p.watchDatabase(ctx) })
	group.Go(func() error { return p.runIntake(ctx) })
	group.Go(func() error { return work.Run(ctx) })
	p.cluster.Keep(ctx, p.config.Kafka.CombinedTopic, nil, p.ownTopics()...)
	return group.Wait()
}

// CheckWrites fails while Kafka does not take what is written to it.
func (p *Processor) CheckWrites() error {
	return errors.Join(p.work.Check(), p.deadLetters.Check(), p.combined.Check(), p.forced.Check())
}

// confirmUpstream keeps a wrong base URL, which answers 404 to everything, from passing for missing documents.
func (p *Processor) confirmUpstream(ctx context.Context) error {
	for _, service := range []*clients.Documents{p.upstream.Store, p.upstream.Internal} {
		_ = wait.Until(ctx, func() error { return service.Confirm(ctx) }, func(err error) { // It fails only when ctx ends.
			p.log.WithError(err).Warn("Nothing is combined until this service answers")
		})
	}
	if ctx.Err() == nil {
		close(p.confirmed)
	}
	return nil
}

func (p *Processor) awaitConfirmed(ctx context.Context) error {
	select {
	case <-p.confirmed:
		return nil
	case <-ctx.Done():
		return errors.New("Kafka, the document store or internal-content-api has not answered since the start") //nolint:staticcheck // A name.
	}
}
