// Command post-publication-combiner turns publish events into one complete, current message for each document.
package main

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"post-publication-combiner/commands"
	"post-publication-combiner/service"
)

//go:embed api.yml
var api []byte

// newService lists the outputs that OUTPUTS can choose from.
func newService() *service.Service {
	return service.New(api)
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	if err := newService().Command(commands.All()...).Run(ctx, os.Args); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
