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

	"post-publication-combiner/clients"
	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/console"
	"post-publication-combiner/internal/health"
	"post-publication-combiner/internal/ops"
	"post-publication-combiner/internal/output"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/recovery"
	"post-publication-combiner/internal/schemas"
	"post-publication-combiner/internal/server"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/site"
	"post-publication-combiner/processor"
	"post-publication-combiner/processor/facts"
	"post-publication-combiner/processor/intake"
	"post-publication-combiner/processor/latewrites"
	"post-publication-combiner/processor/passes"
	"post-publication-combiner/processor/rules"
)

// replica has the parts of a running service.
type replica struct {
	config   *config.Config
	outputs  *output.Set
	log      logrus.FieldLogger
	registry *prometheus.Registry

	cluster          *stream.Cluster
	combined, forced *stream.Producer
	db               *sqldb.DB
	store            *store.Store
	clients          *clients.Pool
	upstream         *clients.Upstream
	// policy is nil where there is none.
	policy *clients.Policy

	ops     *ops.Ops
	workers []queue.Worker
	server  *server.Server
	console *console.Console

	migrated atomic.Bool
	// closers run last first.
	closers []func() error
}

// assemble waits on no network. Call close, also after an error.
func (r *replica) assemble(ctx context.Context, api []byte) error {
	r.registry = prometheus.NewRegistry()
	r.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	if err := r.connect(); err != nil {
		return err
	}
	p, err := r.newProcessor(r.combined, r.forced)
	if err != nil {
		return err
	}
	kafka := &r.config.Kafka
	r.ops = &ops.Ops{
		Kafka: kafka, Store: r.store, Cluster: r.cluster, Processor: p, Outputs: r.outputs, HasTables: r.hasTables,
		Intake: intake.New(kafka, r.cluster, r.store, r.registry, r.log), Passes: r.newPasses(p), Recovery: r.newRecovery(),
		Backups: newBackups(r.db, r.config, r.outputs, r.log),
	}
	r.ops.Health = health.New(server.Name, r.config.PanicGuide, r.checks())
	r.registry.MustRegister(ops.Collector{Ops: r.ops})
	watcher := &latewrites.Watcher{Store: r.store, Log: r.cluster, Topic: kafka.CombinedTopic, Now: time.Now}
	r.workers = append(slices.Concat(p.Workers(), r.ops.Passes.Workers()), watcher.Worker())

	r.server = server.New(server.Parts{Config: r.config, Ops: r.ops, Registry: r.registry, API: api, Log: r.log})
	r.console = console.New(r.ops, r.server.RouteAlways, r.log)
	r.closers = append(r.closers, r.outputs.Close)
	env := output.Env{
		DB: r.db, Store: r.store, Queue: r.store.Queue, Cluster: r.cluster, Kafka: kafka,
		Log: r.log, Metrics: promauto.With(r.registry), Clients: r.clients, SchemasDir: r.config.SchemasDir, Routed: r.server.Routed,
	}
	if err := r.outputs.Open(ctx, env, r.config.DataDir, r.server.Route); err != nil {
		return err
	}
	if r.outputs.Public() {
		opened, outputs := r.outputs.Opened()
		r.server.SetSite(site.Open(opened, outputs, r.server.Route))
	}
	return nil
}

func (r *replica) connect() (err error) {
	c := r.config
	if r.cluster, err = stream.Connect(c.Kafka.Connection, c.Kafka.Topics(), r.log); err != nil {
		return fmt.Errorf("KAFKA_SASL_USERNAME or KAFKA_SASL_PASSWORD: %w", err)
	}
	r.onClose(r.cluster.Close)
	r.combined, r.forced = r.cluster.Producer(c.Kafka.CombinedTopic), r.cluster.Producer(c.Kafka.ForcedTopic)

	if r.db, err = sqldb.Open(c.DatabaseURL, c.DataDir, r.log); err != nil {
		return err
	}
	r.closers = append(r.closers, r.db.Close)
	r.store = store.New(r.db, queue.New(r.db, r.log))

	r.clients = clients.NewPool(c.UpstreamTimeout, c.MaxConcurrency, r.registry, r.log)
	r.onClose(r.clients.Close)
	r.upstream = clients.NewUpstream(
		r.clients.Documents("document-store", c.Store.BaseURL, c.Store.Endpoint),
		r.clients.Documents("internal-content", c.Internal.BaseURL, c.Internal.Endpoint),
		r.clients.Documents("collections", c.Collections.BaseURL, c.Collections.Endpoint))
	r.policy = r.clients.Policy(c.Policy.Address, c.Policy.ContentPath, c.Policy.MetadataPath)
	return nil
}

func (r *replica) newProcessor(combined, forced processor.Topic) (*processor.Processor, error) {
	backend, err := schemas.Load(r.config.SchemasDir, "backend")
	if err != nil {
		return nil, err
	}
	sources := &facts.Sources{
		Settings:  rules.Settings{Types: r.config.ContentTypes, Origins: r.config.Origins, Policy: r.policy != nil, Schemas: len(backend) > 0},
		Documents: r.upstream, Policy: r.policy, Schemas: backend,
	}
	return processor.New(processor.Parts{
		Store: r.store, Sources: sources, Paths: r.config.DependencyPaths, ShowsImplied: r.outputs.ShowsImplied(),
		Combined: combined, Forced: forced, Now: time.Now, Registry: r.registry, Log: r.log,
	}), nil
}

func (r *replica) newPasses(p *processor.Processor) *passes.Passes {
	trials := r.clients.TrialPolicies(r.config.Policy.ContentPath, r.config.Policy.MetadataPath)
	all := &passes.Passes{
		Store: r.store, Processor: p, Lister: r.upstream, AuditRate: r.config.AuditRate, OutputBehind: r.outputs.Behind, Log: r.log,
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
	for _, name := range r.outputs.Readers() {
		readers = append(readers, recovery.Reader{Group: kafka.Own(name), Topic: kafka.CombinedTopic}, recovery.Reader{Group: kafka.Own(name), Topic: kafka.ForcedTopic})
	}
	return &recovery.Recovery{
		Store: r.store, Cluster: r.cluster, Kafka: kafka, Takedowns: recovery.NewTakedownLog(r.store, r.cluster, kafka, r.log), Outputs: readers, Log: r.log,
		Adopt: r.config.AdoptDatabase,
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
