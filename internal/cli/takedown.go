package cli

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/urfave/cli/v3"

	"post-publication-combiner/internal/server"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/wait"
)

// takedownPatience is how long the command waits to see the message sent.
const takedownPatience = 30 * time.Second

func takedownCommand() *cli.Command {
	return calling(&cli.Command{
		Name: "takedown", ArgsUsage: "NAME", Usage: "withdraw a document from the topic, every output and its dependants",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "recipesOnly", Usage: "withdraw only its recipes"},
			&cli.BoolFlag{Name: "undo", Usage: "end the takedown"},
		},
	}, takedown)
}

func takedown(ctx context.Context, c client) error {
	method, path, what, done := http.MethodPut, c.named("/admin/takedowns/"), "", "Took down"
	wholeDocument := !c.Bool("undo") && !c.Bool("recipesOnly")
	if c.Bool("undo") {
		method, done = http.MethodDelete, "Ended the takedown of"
	}
	if c.Bool("recipesOnly") {
		path, what = path+"?only=recipes", "the recipes of "
	}
	if _, err := c.call(ctx, method, path, nil); err != nil {
		return err
	}
	for end := time.Now().Add(takedownPatience); ; {
		e, err := ask[server.Explanation](ctx, c, http.MethodGet, c.named("/admin/documents/"), nil)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(e.Pending, func(w store.Work) bool { return w.Kind == store.Takedown || w.Kind == store.Amend && !wholeDocument }) {
			c.printf("%s %s%s. The document is now: %s.\n", done, what, e.UUID, e.State)
			return nil
		}
		if time.Now().After(end) || !wait.Sleep(ctx, pollInterval) {
			return errors.New("the change is stored, but its message has not been sent yet; status and explain say why")
		}
	}
}
