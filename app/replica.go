package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/sirupsen/logrus"

	"post-publication-combiner/app/console"
	"post-publication-combiner/app/health"
	"post-publication-combiner/app/ops"
	"post-publication-combiner/app/recovery"
	"post-publication-combiner/app/server"
	"post-publication-combiner/clients"
	"post-publication-combiner/clients/content"
	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/schemas"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/internal/tracing"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/output"
	"post-publication-combiner/outputs/site"
	"post-publication-combiner/processor"
	"post-publication-combiner/processor/brake"
	"post-publication-combiner/processor/facts"
	"post-publication-combiner/processor/intake"
	"post-publication-combiner/processor/latewrites"
	"post-publication-combiner/processor/passes"
	"post-publication-combiner/processor/rules"
)

// replica holds the parts of a running service.
type replica struct {
	config   *config.Config
	outputs  *output.Set
	log      logrus.FieldLogger
	registry *prometheus.Registry
	tracer   *tracing.Tracer
	budget   *budget.Budget

	cluster          *stream.Cluster
	combined, forced *stream.Producer
	db               *sqldb.DB
	store            *store.Store
	clients          *clients.Pool
	backend          schemas.Set
	// Exactly one of upstream and content, the built-in store, is set.
	upstream *clients.Upstream
	content  *content.Store
	// policy is nil if no policy agent is configured.
	policy *clients.Policy

	ops     *ops.Ops
	workers []queue.Worker
	server  *server.Server
	console *console.Console

	migrated atomic.Bool
	// closers run in reverse order.
	closers []func() error
}

// assemble builds the parts without waiting for the network. Call close afterwards, also after an error.
func (r *replica) assemble(ctx context.Context, api []byte) (err error) {
	r.registry = prometheus.NewRegistry()
	r.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	r.tracer, err = tracing.New(ctx, r.config.TraceEndpoint, server.BuildInfo().Version, r.log)
	if err != nil {
		return fmt.Errorf("tracing: %w", err)
	}
	r.closers = append(r.closers, r.tracer.Close)
	if err := r.connect(); err != nil {
		return err
	}
	if err := r.openDocuments(); err != nil {
		return err
	}
	p := r.newProcessor(r.combined, r.forced)
	kafka := &r.config.Kafka
	r.ops = &ops.Ops{
		Kafka: kafka, Store: r.store, Cluster: r.cluster, Processor: p, Outputs: r.outputs, HasTables: r.hasTables,
		Intake: intake.New(kafka, r.cluster, r.store, r.registry, r.log), Passes: r.newPasses(p), Recovery: r.newRecovery(),
		Backups: newBackups(r.db, r.config, r.outputs, r.log), Content: r.content,
	}
	if r.content != nil {
		r.ops.Intake.Regain = r.content.Regain
		r.ops.Recovery.Content = r.content
	}
	r.ops.Intake.Tracer = r.tracer
	r.registry.MustRegister(ops.Collector{Ops: r.ops})
	watcher := &latewrites.Watcher{Store: r.store, Log: r.cluster, Topic: kafka.CombinedTopic, Now: time.Now}
	holds := &brake.Brake{Store: r.store, Limits: brake.DefaultLimits(), Now: time.Now, Log: r.log}
	r.workers = append(slices.Concat(p.Workers(), r.ops.Passes.Workers()), watcher.Worker(), holds.Worker())

	r.server = server.New(server.Parts{Config: r.config, Ops: r.ops, Registry: r.registry, API: api, Log: r.log})
	r.console = console.New(r.ops, r.server.RouteAlways, r.log)
	r.server.OperatorsErrorPage = r.console.ErrorPage
	r.closers = append(r.closers, r.outputs.Close)
	env := output.Env{
		DB: r.db, Store: r.store, Queue: r.store.Queue, Cluster: r.cluster, Kafka: kafka,
		Budget: r.budget, CatchingUp: r.ops.Recovery.CatchingUp,
		AwaitServing: func(ctx context.Context) error { return ops.Await(ctx, r.ops.Recovery.MayServe) },
		Log:          r.log, Metrics: promauto.With(r.registry), Clients: r.clients, Tracer: r.tracer, SchemasDir: r.config.SchemasDir,
		Routed: r.server.Routed,
	}
	r.connectDrafts(&env, p.Sources)
	if err := r.outputs.Open(ctx, env, r.config.DataDir, r.server.Route); err != nil {
		return err
	}
	if r.outputs.Any() && r.db.Postgres() {
		collectLessOften()
	}
	r.ops.Health = health.New(server.Name, r.config.PanicGuide, r.checks()) // Only open outputs know which checks they need.
	if r.outputs.Public() {
		opened, outputs := r.outputs.Opened()
		public, err := site.Open(opened, outputs, r.server.Route)
		if err != nil {
			return err
		}
		r.server.SetSite(public)
	}
	return nil
}

func (r *replica) connect() (err error) {
	c := r.config
	r.budget = budget.New(budget.Total)
	r.cluster, err = stream.Connect(c.Kafka.Connection, c.Kafka.Topics(), r.log)
	if err != nil {
		return fmt.Errorf("KAFKA_SASL_USERNAME or KAFKA_SASL_PASSWORD: %w", err)
	}
	r.onClose(r.cluster.Close)
	r.combined = r.cluster.Producer(c.Kafka.CombinedTopic)
	r.forced = r.cluster.Producer(c.Kafka.ForcedTopic)

	r.db, err = sqldb.Open(c.DatabaseURL, c.DataDir, r.log)
	if err != nil {
		return err
	}
	r.closers = append(r.closers, r.db.Close)
	r.store = store.New(r.db, queue.New(r.db, r.log))

	r.clients = clients.NewPool(c.UpstreamTimeout, c.MaxConcurrency, r.registry, r.log)
	r.onClose(r.clients.Close)
	r.policy = r.clients.Policy(c.Policy.Address, c.Policy.ContentPath, c.Policy.MetadataPath)
	return nil
}

func (r *replica) newProcessor(combined, forced processor.Topic) *processor.Processor {
	c := r.config
	settings := rules.Settings{Types: c.ContentTypes, Origins: c.Origins, Policy: r.policy != nil, Schemas: len(r.backend) > 0}
	settings.HoldsAnyFormat = c.BuiltinStore || r.outputs.Public()
	if c.BuiltinStore {
		settings.OwnStore = true
		settings.AllTypes = !c.TypesGiven
		settings.Origins = append(slices.Clone(c.Origins), content.Origin)
	}
	return processor.New(processor.Parts{
		Store: r.store, Sources: &facts.Sources{Settings: settings, Documents: r.documents(), Policy: r.policy, Schemas: r.backend},
		Paths: c.DependencyPaths, ShowsImplied: r.outputs.ShowsImplied(),
		Combined: combined, Forced: forced, Budget: r.budget, Now: time.Now, Registry: r.registry, Log: r.log, Tracer: r.tracer,
	})
}

func (r *replica) newPasses(p *processor.Processor) *passes.Passes {
	trials := r.clients.TrialPolicies(r.config.Policy.ContentPath, r.config.Policy.MetadataPath)
	all := &passes.Passes{
		Store: r.store, Processor: p, Lister: r.documents(), AuditRate: r.config.AuditRate, OutputBehind: r.outputs.Behind, Log: r.log,
		PolicyAt: func(address string) facts.Policy { return trials(address) },
	}
	if r.policy != nil {
		all.PolicyRevision = r.policy.Revision
	}
	return all
}

func (r *replica) newRecovery() *recovery.Recovery {
	kafka := &r.config.Kafka
	var readers []recovery.Reader
	if r.outputs.Any() {
		group := output.GroupOf(kafka)
		readers = []recovery.Reader{{Group: group, Topic: kafka.CombinedTopic}, {Group: group, Topic: kafka.ForcedTopic}}
	}
	return &recovery.Recovery{
		Store: r.store, Cluster: r.cluster, Kafka: kafka, Takedowns: recovery.NewTakedownLog(r.store, r.cluster, kafka, r.log),
		Outputs: readers, Log: r.log,
		Adopt: r.config.AdoptDatabase, AdoptEmptyStore: r.config.AdoptEmptyStore,
		Rebuild: func(ctx context.Context) error {
			return r.store.StartReindex(ctx, nil, store.Selection{}, passes.DefaultRate, model.NewTransactionID())
		},
	}
}

func (r *replica) hasTables() error {
	if !r.migrated.Load() {
		return errors.New("the database has not been reached since the start")
	}
	return nil
}

func (r *replica) onClose(release func()) {
	r.closers = append(r.closers, func() error {
		release()
		return nil
	})
}

func (r *replica) close() {
	for _, release := range slices.Backward(r.closers) {
		if err := release(); err != nil {
			r.log.WithError(err).Warn("Something could not be closed")
		}
	}
}
