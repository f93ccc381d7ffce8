package cli

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"post-publication-combiner/app/ops"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/processor/rules"
)

func takedownCommand() *cli.Command {
	return calling(&cli.Command{
		Name: "takedown", ArgsUsage: "NAME", Usage: "withdraw a document from the topic, every output and its dependants",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "reason", Usage: "why, for the history of takedowns"},
			&cli.BoolFlag{Name: "recipesOnly", Usage: "withdraw only its recipes"},
			&cli.BoolFlag{Name: "undo", Usage: "end the takedown"},
			&cli.DurationFlag{Name: "timeout", Value: 30 * time.Second, Usage: "how long to wait for it to reach everything"},
		},
	}, takedown)
}

func takedown(ctx context.Context, c client) error {
	method, path, what, scope := http.MethodPut, c.named("/admin/takedowns/"), "", rules.WholeDocument
	if c.Bool("undo") {
		method = http.MethodDelete
	}
	if c.Bool("recipesOnly") {
		path, what, scope = path+"?only=recipes", "the recipes of ", rules.RecipesOnly
	}
	body := struct {
		Reason string `json:"reason"`
	}{c.String("reason")}
	if _, err := c.call(ctx, method, path, encode(body)); err != nil {
		return err
	}
	for end := time.Now().Add(c.Duration("timeout")); ; {
		removal, err := ask[ops.Removal](ctx, c, http.MethodGet, c.named("/admin/takedowns/"), nil)
		switch {
		case err != nil:
			return fmt.Errorf("the change is stored, but it cannot be watched: %w", err)
		case len(removal.Waiting) == 0 && c.Bool("undo"):
			c.reportUndo(removal, what, scope)
			return nil
		case removal.InForce:
			c.printf("Took down %s%s. The document is now: %s. The takedown is in force.\n", what, removal.UUID, removal.State)
			return nil
		case time.Now().After(end) || !wait.Sleep(ctx, pollInterval/5):
			return fmt.Errorf("the change is stored, but has yet to reach %s; the service keeps trying, and status says why",
				strings.Join(removal.Waiting, ", "))
		}
	}
}

func (c client) reportUndo(removal ops.Removal, what string, scope rules.Scope) {
	outcome := "There was no"
	if slices.ContainsFunc(removal.History, func(entry store.TakedownEntry) bool { return entry.Scope == scope }) {
		outcome = "Ended the"
	}
	c.printf("%s takedown of %s%s. The document is now: %s.\n", outcome, what, removal.UUID, removal.State)
	if i := slices.IndexFunc(removal.History, store.TakedownEntry.InForce); i >= 0 {
		c.printf("The takedown of the %s stays, since each kind is undone by itself: see --recipesOnly.\n", removal.History[i].Scope)
	}
}
