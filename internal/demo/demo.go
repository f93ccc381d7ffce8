// Package demo runs the real service, with every output, in a stand-in newsroom on loopback.
// It may import every package but the outputs' own, which it reaches through their routes.
package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/go-chi/chi/v5"
	"github.com/urfave/cli/v3"

	"post-publication-combiner/internal/app"
	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/demo/newsroom"
)

// acceptedTypes are the default ones, those of the samples, and those that the FT's and the Guardian's documents commonly have.
const acceptedTypes = "Article,Video,MediaResource,Audio,Contact,Organisation,Guide,ContentPackage,Content,article,liveblog,"

// Command takes a function that makes a service with all five outputs available.
func Command(newService func() *app.Service) *cli.Command {
	return &cli.Command{
		Name: "demo", Usage: "run the service in a sample newsroom, with nothing else installed",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "once", Usage: "exit after the samples"},
			&cli.Uint16Flag{Name: "port", Usage: "the service's port on 127.0.0.1", DefaultText: "a free one"},
		},
		Action: func(ctx context.Context, command *cli.Command) error {
			if command.Args().Present() {
				return errors.New("demo takes no arguments; once it runs, it shows how to publish a file")
			}
			// A second Ctrl-C, a closed terminal or a closed pipe must not end the process before it has removed its files.
			ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGHUP, syscall.SIGPIPE)
			defer stop()
			d := &demo{out: command.Root().Writer, logs: command.Root().ErrWriter, port: int(command.Uint16("port")), once: command.Bool("once")}
			if err := d.run(ctx, newService()); ctx.Err() == nil {
				return err
			}
			return nil
		},
	}
}

// demo is one run.
type demo struct {
	out, logs io.Writer
	port      int
	once      bool

	room   *newsroom.Newsroom
	api    api
	desk   *desk
	ticker *ticker
}

func (d *demo) run(ctx context.Context, replica *app.Service) (err error) {
	dataDir, err := os.MkdirTemp("", "combiner-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dataDir)) }()
	if d.room, err = newsroom.Open(ctx, nil); err != nil {
		return err
	}
	defer d.room.Close(ctx)
	if d.ticker, err = newTicker(d.room, d.out); err != nil {
		return err
	}

	d.api.key = strings.ToLower(rand.Text()[:16])
	listening := make(chan struct{})
	replica.Listening = func(address, _ net.Addr, _ chi.Routes) {
		d.api.url = "http://" + address.String()
		close(listening)
	}
	settings := d.settings(dataDir)
	ctx, stop := context.WithCancelCause(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop(nil)
	running.Go(func() { d.ticker.run(ctx) })
	running.Go(func() {
		stop(replica.Run(ctx, config.Environment(func(name string) string { return settings[name] }), d.logs))
	})
	select {
	case <-listening:
		err = d.show(ctx)
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// settings is all that the service reads: the user's own environment has no say.
func (d *demo) settings(dataDir string) map[string]string {
	settings := d.room.Settings()
	maps.Copy(settings, map[string]string{
		"PORT": strconv.Itoa(d.port), "DATA_DIR": dataDir, "LOG_LEVEL": "ERROR", "API_KEYS": "demo:" + d.api.key,
		"OUTPUTS": "recipes,snapshots,pages,search,fronts", "SITE_NAME": "The Harbour Gazette", "WHITELISTED_CONTENT_TYPES": acceptedTypes,
		"DRAFT_CONTENT_URL": d.room.DraftURL(), "DRAFT_CHANGES_URL": d.room.ServeDraftChanges(),
	})
	return settings
}

func (d *demo) show(ctx context.Context) error {
	d.desk = openDesk(d.room, d.api)
	defer d.desk.Close()
	if err := d.playSamples(ctx); err != nil {
		return err
	}
	if d.once {
		d.ticker.say("Every output has caught up. Without --once the demo keeps running, and shows what to try next.")
		return nil
	}
	d.ticker.say(d.nextSteps())
	<-ctx.Done()
	return nil
}

func (d *demo) nextSteps() string {
	program := os.Args[0]
	if strings.Contains(program, "go-build") {
		program = "go run ."
	}
	return strings.NewReplacer(
		"{url}", d.api.url, "{key}", d.api.key, "{desk}", d.desk.URL, "{program}", program,
		"{flags}", fmt.Sprintf("--url %s --apiKey %s", d.api.url, d.api.key), "{broker}", d.room.Brokers[0], "{topic}", d.room.CombinedTopic,
	).Replace(`Open in a browser (where it asks: user demo, password {key})
  Front page   {url}/fronts/home
  Its draft    {url}/preview/fronts/home
  A page       {url}/pages/guides/floods
  Search       {url}/find?q=tide
  Console      {url}/console

Try in another terminal
  Publish      curl --data-binary @your.json {desk}/publish
  The topic    kcat -C -e -b {broker} -t {topic}
  Recipe feed  curl {url}/recipes/index.json
  Snapshots    curl -u demo:{key} {url}/admin/snapshots/guides/floods
  Operate      {program} status {flags}
               {program} explain /guides/floods {flags}
               {program} takedown /news/ferry {flags}
               {program} reindex --all {flags}

New messages appear below. Ctrl-C stops the demo and removes its files.`)
}
