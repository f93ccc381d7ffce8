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

	"github.com/go-chi/chi/v5"
	"github.com/sirupsen/logrus"
	"golang.org/x/sync/errgroup"

	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/outputs/output"
)

// Service is one replica. It can be run once.
type Service struct {
	// Listening, where set, is called once the ports are open. public is nil without PUBLIC_PORT.
	Listening func(address, public net.Addr, routes chi.Routes)

	config  config.Config
	outputs *output.Set
	api     []byte
}

// New returns a service. api is the text of api.yml, and available lists the outputs that OUTPUTS can choose from.
func New(api []byte, available ...output.Output) *Service {
	return &Service{outputs: output.NewSet(available...), api: api}
}

// Settings lists every setting.
func (s *Service) Settings() []config.Setting {
	return append(s.config.Settings(), s.outputs.Settings()...)
}

func (s *Service) readSettings(settings config.Source, log *logrus.Logger) error {
	if err := config.Read(settings, s.Settings()); err != nil {
		return err
	}
	s.config.NoteGiven(settings)
	s.outputs.ChooseImplied()
	log.SetLevel(s.config.LogLevel)
	return s.config.Validate()
}

// Run serves until ctx ends, and returns nil after a clean stop. It returns an error, which it has logged, for a bad setting or for a
// database or bucket that belongs to another deployment. It retries after every other failure.
func (s *Service) Run(ctx context.Context, settings config.Source, logs io.Writer) error {
	log := newLogger(logs)
	err := s.readSettings(settings, log)
	if err == nil {
		err = s.run(ctx, log)
	}
	if err != nil {
		log.WithError(err).Error("The service cannot run")
	}
	return err
}

func (s *Service) run(ctx context.Context, log *logrus.Logger) error {
	if s.config.Kafka.ClusterARN != "" {
		log.Warn("KAFKA_CLUSTER_ARN has no effect")
	}
	r := &replica{config: &s.config, outputs: s.outputs, log: log}
	defer r.close()
	if err := r.assemble(ctx, s.api); err != nil {
		return err
	}
	listener, public, err := s.listen(context.WithoutCancel(ctx), r)
	if err != nil {
		return err
	}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return r.server.Serve(ctx, listener) })
	if public != nil {
		group.Go(func() error { return r.server.ServePublic(ctx, public) })
	}
	group.Go(untilDone(ctx, r.ops.Health.Run))
	group.Go(untilDone(ctx, r.console.Run))
	group.Go(untilDone(ctx, r.ops.Backups.Run))
	group.Go(func() error {
		err := r.prepare(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if err == nil {
			r.work(ctx, group)
		}
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	log.Info("Stopped")
	return nil
}

func untilDone(ctx context.Context, run func(context.Context)) func() error {
	return func() error {
		run(ctx)
		return nil
	}
}

func (s *Service) listen(ctx context.Context, r *replica) (listener, public net.Listener, err error) {
	open := func(port int) (net.Listener, error) {
		return new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(s.config.Host, strconv.Itoa(port)))
	}
	listener, err = open(s.config.Port)
	if err != nil {
		return nil, nil, fmt.Errorf("LISTEN_HOST and PORT: %w", err)
	}
	fields := logrus.Fields{"address": listener.Addr().String()}
	var publicAddress net.Addr
	if s.config.PublicPort != nil {
		public, err = open(*s.config.PublicPort)
		if err != nil {
			return nil, nil, errors.Join(fmt.Errorf("PUBLIC_PORT: %w", err), listener.Close())
		}
		publicAddress = public.Addr()
		fields["public_address"] = publicAddress.String()
	}
	r.log.WithFields(fields).Info("Listening")
	if s.Listening != nil {
		s.Listening(listener.Addr(), publicAddress, r.server.Routes())
	}
	return listener, public, nil
}

// prepare migrates the database and checks it against Kafka, waiting for either to become reachable. Nothing is sent or
// served until prepare has returned.
func (r *replica) prepare(ctx context.Context) error {
	var newer error // Waiting does not mend a database that a later release has migrated.
	err := wait.Until(ctx, func() error {
		err := r.store.Migrate(ctx)
		if err == nil && r.content != nil {
			err = r.content.Migrate(ctx)
		}
		if err == nil {
			err = r.outputs.Migrate(ctx)
		}
		if errors.Is(err, sqldb.ErrNewerSchema) {
			newer = err
			return nil
		}
		return err
	}, func(err error) { r.log.WithError(err).Warn("Waiting for the database") })
	if err != nil || newer != nil {
		return errors.Join(err, newer)
	}
	r.migrated.Store(true)
	if err := r.createPublicTopics(ctx); err != nil {
		return err
	}
	if err := r.ops.Recovery.Prepare(ctx, r.ops.Intake.Topics()...); err != nil {
		return err
	}
	return r.ops.Passes.Start(ctx)
}

// work starts everything that runs until ctx ends.
func (r *replica) work(ctx context.Context, group *errgroup.Group) {
	o, kafka := r.ops, &r.config.Kafka
	group.Go(untilDone(ctx, r.runDocuments))
	group.Go(untilDone(ctx, func(ctx context.Context) { r.cluster.Keep(ctx, kafka.CombinedTopic, o.Intake.Topics()...) }))
	group.Go(untilDone(ctx, o.Recovery.Takedowns.Run))
	group.Go(untilDone(ctx, o.Recovery.WatchRewinds))
	group.Go(func() error { return o.Recovery.WatchDatabase(ctx) })
	group.Go(untilDone(ctx, r.runRemovals))
	group.Go(func() error { return r.outputs.Run(ctx) })
	group.Go(func() error { return o.Intake.Run(ctx) })
	group.Go(func() error { return o.Intake.Work(ctx, o.Processor, r.workers) })
}
