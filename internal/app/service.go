// Package app puts the parts together into one replica, and starts and stops them in order.
// It may import every package but the outputs' own, which it is handed.
package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/sirupsen/logrus"
	"golang.org/x/sync/errgroup"

	"post-publication-combiner/clients"
	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/output"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/server"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/processor"
)

// Service is one replica. It can be run once.
type Service struct {
	// Listening, where set, is called once the port is open.
	Listening func(net.Addr, *server.Server)

	config  config.Config
	outputs *output.Set
	api     []byte
}

// New takes api.yml, and the outputs that OUTPUTS can choose from.
func New(api []byte, available ...output.Output) *Service {
	return &Service{outputs: output.NewSet(available...), api: api}
}

// Settings lists every setting.
func (s *Service) Settings() []config.Setting {
	return append(s.config.Settings(), s.outputs.Settings()...)
}

// Run serves until ctx ends, and returns nil after a clean stop. An error is a bad setting, or a database or bucket
// that is not the group's; it has been logged. Everything else is waited out.
func (s *Service) Run(ctx context.Context, settings config.Source, logs io.Writer) (err error) {
	log := newLogger(logs)
	if err = config.Read(settings, s.Settings()); err == nil {
		err = s.config.Validate()
	}
	if err == nil {
		log.SetLevel(s.config.LogLevel)
		err = s.run(ctx, log)
	}
	if err != nil {
		log.WithError(err).Error("The service cannot run")
	}
	return err
}

func (s *Service) run(ctx context.Context, log *logrus.Logger) (err error) {
	c := &s.config
	if c.Kafka.ClusterARN != "" {
		log.Warn("KAFKA_CLUSTER_ARN has no effect")
	}
	parts := server.Parts{Config: c, Outputs: s.outputs, Registry: prometheus.NewRegistry(), API: s.api, Log: log}
	parts.Registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	if parts.Cluster, err = stream.Connect(c.Kafka.Connection, c.Kafka.Topics(), log); err != nil {
		return fmt.Errorf("KAFKA_SASL_USERNAME or KAFKA_SASL_PASSWORD: %w", err)
	}
	defer parts.Cluster.Close()
	db, err := sqldb.Open(c.DatabaseURL, c.DataDir, log)
	if err != nil {
		return err
	}
	parts.DB = store.New(db)
	defer closeOrLog(parts.DB, log)

	pool := clients.NewPool(c.UpstreamTimeout, c.MaxConcurrency, parts.Registry, log)
	defer pool.Close()
	parts.Upstream = processor.Upstream{
		Store:       pool.Documents("document-store", c.Store.BaseURL, c.Store.Endpoint),
		Internal:    pool.Documents("internal-content", c.Internal.BaseURL, c.Internal.Endpoint),
		Collections: pool.Documents("collections", c.Collections.BaseURL, c.Collections.Endpoint),
		Policy:      pool.Policy(c.Policy.Address, c.Policy.ContentPath, c.Policy.MetadataPath),
	}
	if parts.Processor, err = processor.New(c, parts.DB, parts.Cluster, parts.Upstream, parts.Registry, log); err != nil {
		return err
	}
	front := server.New(parts)
	defer closeOrLog(s.outputs, log)
	env := output.Env{DB: db, Store: parts.DB, Queue: queue.New(db, log), Log: log, Metrics: promauto.With(parts.Registry), Clients: pool, SchemasDir: c.SchemasDir}
	if err := s.outputs.Open(ctx, env, c.DataDir, front.Route); err != nil {
		return err
	}
	return s.serve(ctx, front)
}

func (s *Service) serve(ctx context.Context, front *server.Server) error {
	listener, err := new(net.ListenConfig).Listen(context.WithoutCancel(ctx), "tcp", net.JoinHostPort(s.config.Host, strconv.Itoa(s.config.Port)))
	if err != nil {
		return fmt.Errorf("LISTEN_HOST and PORT: %w", err)
	}
	front.Log.WithField("address", listener.Addr().String()).Info("Listening")
	if s.Listening != nil {
		s.Listening(listener.Addr(), front)
	}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return front.Run(ctx, listener) })
	group.Go(func() error {
		err := s.migrate(ctx, front)
		if err == nil {
			front.Migrated()
			err = front.Processor.Prepare(ctx)
		}
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		group.Go(func() error { return s.outputs.Run(ctx, front.Cluster, &s.config.Kafka) })
		return front.Processor.Run(ctx)
	})
	if err := group.Wait(); err != nil {
		return err
	}
	front.Log.Info("Stopped")
	return nil
}

func (s *Service) migrate(ctx context.Context, front *server.Server) error {
	var newer error
	err := wait.Until(ctx, func() error {
		err := front.DB.Migrate(ctx)
		if err == nil {
			err = s.outputs.Migrate(ctx)
		}
		if errors.Is(err, sqldb.ErrNewerSchema) {
			newer, err = err, nil
		}
		return err
	}, func(err error) { front.Log.WithError(err).Warn("Waiting for the database") })
	return errors.Join(err, newer)
}

func closeOrLog(part io.Closer, log logrus.FieldLogger) {
	if err := part.Close(); err != nil {
		log.WithError(err).Warn("Something could not be closed")
	}
}
