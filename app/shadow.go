package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/sirupsen/logrus"
	"github.com/urfave/cli/v3"

	"post-publication-combiner/app/shadow"
	"post-publication-combiner/internal/config"
)

// shadowCommand returns the command "shadow", which takes the same settings as the service.
func (s *Service) shadowCommand() *cli.Command {
	command := &cli.Command{
		Name: "shadow", Usage: "run beside the original, write nothing, and report where our messages would differ",
		DisableSliceFlagSeparator: true,
		Flags: []cli.Flag{
			&cli.DurationFlag{Name: "for", Usage: "compare the events of this long from now",
				DefaultText: "until interrupted, or with --since none"},
			&cli.DurationFlag{Name: "since", Usage: "begin with the events of this long ago"},
			&cli.BoolFlag{Name: "json", Usage: "print every finding, as JSON"},
		},
	}
	for _, setting := range s.Settings() {
		command.Flags = append(command.Flags, flag(setting))
	}
	command.Action = func(ctx context.Context, command *cli.Command) error {
		window := shadow.Window{Since: command.Duration("since"), For: command.Duration("for")}
		if command.Args().Present() || window.Since < 0 || window.For < 0 {
			return errors.New("shadow takes no arguments, and no negative duration")
		}
		limitMemory()
		report, err := s.shadow(ctx, flagsOr(command, config.Environment(os.Getenv)), window, command.Root().ErrWriter)
		if err != nil {
			return err
		}
		if command.Bool("json") {
			err = json.MarshalEncode(jsontext.NewEncoder(command.Root().Writer, jsontext.AllowInvalidUTF8(true)), report)
		} else {
			report.Print(command.Root().Writer)
		}
		if report.Unexplained > 0 {
			return fmt.Errorf("%d findings are unexplained", report.Unexplained)
		}
		return err
	}
	return command
}

// shadow runs one comparison. Its processor gets a temporary database, so the service's own database is not touched.
func (s *Service) shadow(ctx context.Context, settings config.Source, window shadow.Window, logs io.Writer) (*shadow.Report, error) {
	log := newLogger(logs)
	if err := s.readSettings(settings, log); err != nil {
		return nil, err
	}
	if s.config.BuiltinStore {
		return nil, errors.New("shadow compares with the original, which has no built-in store: unset CONTENT_STORE")
	}
	log.SetLevel(min(log.Level, logrus.WarnLevel))
	folder, err := os.MkdirTemp("", "shadow-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	s.config.DataDir = folder
	s.config.DatabaseURL = ""
	r := &replica{config: &s.config, outputs: s.outputs, log: log, registry: prometheus.NewRegistry()}
	defer r.close()
	if err := r.connect(); err != nil {
		return nil, err
	}
	if err := r.openDocuments(); err != nil {
		return nil, err
	}
	if err := r.store.Migrate(ctx); err != nil {
		return nil, err
	}
	pairs := shadow.NewPairs(folder)
	p := r.newProcessor(pairs, pairs)
	p.Observe = pairs.Observe

	confirming, stop := context.WithCancel(context.WithoutCancel(ctx))
	var confirmer sync.WaitGroup
	defer confirmer.Wait()
	defer stop()
	confirmer.Go(func() { r.upstream.Confirm(confirming, log) })
	run := &shadow.Run{Kafka: &s.config.Kafka, Cluster: r.cluster, Store: r.store, Processor: p, Pairs: pairs, Window: window}
	return run.Compare(ctx)
}
