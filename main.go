// Command post-publication-combiner turns publish events into one complete, current message for each document.
package main

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"post-publication-combiner/app"
	"post-publication-combiner/app/cli"
	"post-publication-combiner/app/demo"
	"post-publication-combiner/outputs/fronts"
	"post-publication-combiner/outputs/messages"
	"post-publication-combiner/outputs/output"
	"post-publication-combiner/outputs/pages"
	"post-publication-combiner/outputs/recipes"
	"post-publication-combiner/outputs/search"
	"post-publication-combiner/outputs/snapshots"
)

//go:embed api.yml
var api []byte

// available lists the outputs that OUTPUTS can choose from.
func available() []output.Output {
	index := search.New()
	return []output.Output{recipes.New(), snapshots.New(), pages.New(), index, fronts.New(index), messages.New()}
}

func newService() *app.Service { return app.New(api, available()...) }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	commands := append(cli.All(newService().WithBackups), demo.Command(newService), pages.RenderCommand())
	if err := newService().Command(commands...).Run(ctx, os.Args); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
