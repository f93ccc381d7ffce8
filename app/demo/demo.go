// Package demo runs the real service, with every output, its built-in content store and an in-memory broker, on loopback.
// It may import every package but the outputs' own, which it reaches through their routes.
package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/go-chi/chi/v5"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/urfave/cli/v3"

	"post-publication-combiner/app"
	"post-publication-combiner/internal/config"
)

// The topics that the demo reads. They have the service's default names.
const (
	combinedTopic = "CombinedPostPublicationEvents"
	forcedTopic   = "ForcedCombinedPostPublicationEvents"
)

// Command returns the command "demo". newService must make a service with every output available.
func Command(newService func() *app.Service) *cli.Command {
	return &cli.Command{
		Name: "demo", Usage: "run the service in a sample newsroom, with nothing else installed",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "load", Usage: "show the documents in this `FILE|FOLDER` in place of the samples"},
			&cli.BoolFlag{Name: "once", Usage: "exit once all is published"},
			&cli.Uint16Flag{Name: "port", Usage: "the service's port on 127.0.0.1", DefaultText: "a free one"},
			&cli.StringFlag{Name: "webhookURLs", Usage: "post each message to the receiver that is listening at this `URL`"},
			&cli.StringFlag{Name: "webhookSecret", Usage: "sign those requests with this `SECRET`"},
		},
		Action: func(ctx context.Context, command *cli.Command) error {
			if command.Args().Present() {
				return errors.New("demo takes no arguments; give a file or a folder with --load")
			}
			// A second Ctrl-C, a closed terminal or a closed pipe must not end the process before it has removed its files.
			ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGHUP, syscall.SIGPIPE)
			defer stop()
			root := command.Root()
			d := &demo{
				in: root.Reader, out: root.Writer, logs: root.ErrWriter,
				own: command.String("load"), port: int(command.Uint16("port")), once: command.Bool("once"),
				webhookURLs: command.String("webhookURLs"), webhookSecret: command.String("webhookSecret"),
			}
			if err := d.run(ctx, newService()); ctx.Err() == nil {
				return err
			}
			return nil
		},
	}
}

// demo is one run.
type demo struct {
	in        io.Reader
	out, logs io.Writer
	// own is the user's file or folder from --load, or "".
	own  string
	port int
	once bool

	webhookURLs, webhookSecret string

	broker    string
	api       api
	assetHost *assetHost
	ticker    *ticker
}

func (d *demo) run(ctx context.Context, replica *app.Service) (err error) {
	dataDir, err := os.MkdirTemp("", "combiner-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dataDir)) }()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		return err
	}
	defer cluster.Close()
	d.broker = cluster.ListenAddrs()[0]
	d.assetHost = startAssetHost()
	defer d.assetHost.Close()

	if err := d.choosePort(ctx); err != nil {
		return err
	}
	d.api = api{url: fmt.Sprint("http://127.0.0.1:", d.port), key: strings.ToLower(rand.Text()[:16])}
	listening := make(chan struct{})
	replica.Listening = func(net.Addr, net.Addr, chi.Routes) { close(listening) }
	settings := d.settings(dataDir)
	ctx, stop := context.WithCancelCause(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop(nil)
	running.Go(func() {
		stop(replica.Run(ctx, config.Environment(func(name string) string { return settings[name] }), d.logs))
	})
	select {
	case <-listening:
		err = d.show(ctx, &running)
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// choosePort finds a free port if none was given, since the site must know its address before it starts.
func (d *demo) choosePort(ctx context.Context) error {
	if d.port != 0 {
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	d.port = listener.Addr().(*net.TCPAddr).Port
	return listener.Close()
}

// settings returns the service's whole configuration. The user's environment variables are ignored.
func (d *demo) settings(dataDir string) map[string]string {
	return map[string]string{
		"LISTEN_HOST": "127.0.0.1", "PORT": strconv.Itoa(d.port), "KAFKA_ADDR": d.broker, "DATA_DIR": dataDir, "LOG_LEVEL": "ERROR",
		"API_KEYS": "demo:" + d.api.key, "CONTENT_STORE": "builtin", "OUTPUTS": "recipes,snapshots,pages,search,fronts,messages",
		"SITE_NAME": "The Harbour Gazette", "SITE_URL": d.api.url, "SITE_PAID_CONTENT": "whole",
		"WEBHOOK_URLS": d.webhookURLs, "WEBHOOK_SECRET": d.webhookSecret,
	}
}

func (d *demo) show(ctx context.Context, running *sync.WaitGroup) error {
	err := await(ctx, "the service to make its topics", func() (bool, error) {
		_, unready := d.api.call(ctx, http.MethodGet, "/__ready", nil)
		return unready == nil, nil
	})
	if err == nil {
		d.ticker, err = newTicker(d.broker, d.out)
	}
	if err != nil {
		return err
	}
	running.Go(func() { d.ticker.run(ctx) })

	steps := sampleSteps
	if d.own != "" {
		steps, err = ownSteps, d.load(ctx, d.own)
	} else {
		err = d.playSamples(ctx)
	}
	if err != nil {
		return err
	}
	if d.once {
		d.ticker.say("Every output has caught up. Without --once the demo keeps running, and shows what to try next.")
		return nil
	}
	d.ticker.say(d.filledIn(steps))
	<-ctx.Done()
	return nil
}
