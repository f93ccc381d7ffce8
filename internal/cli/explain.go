package cli

import (
	"context"
	"net/http"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/urfave/cli/v3"

	"post-publication-combiner/internal/server"
	"post-publication-combiner/internal/store"
)

// shownNeighbours keeps a target with thousands of dependants on one screen.
const shownNeighbours = 10

func explainCommand() *cli.Command {
	return calling(&cli.Command{Name: "explain", ArgsUsage: "NAME", Usage: "say what became of a document, and why"}, explain)
}

func explain(ctx context.Context, c client) error {
	e, err := ask[server.Explanation](ctx, c, http.MethodGet, c.named("/admin/documents/"), nil)
	if err != nil {
		return err
	}
	c.printf("%s: %s\n%s\n\n", e.UUID, e.State, e.Summary)
	table := tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)
	c.out = table
	if e.Version != 0 {
		c.printf("version\t%d\n", e.Version)
	}
	for _, name := range e.Names {
		c.printf("name\t%s\n", name)
	}
	for _, t := range e.Takedowns {
		scope, _ := t.Scope.MarshalText() // It cannot fail.
		c.printf("takedown\t%s, by %s at %s\n", scope, t.By, t.At.Format(time.RFC3339))
	}
	for _, event := range e.Events {
		c.printf("event\t%s  %s  %s\n", event.Time.Format(time.RFC3339), event.TransactionID, withReason(string(event.Trigger)+" "+event.Outcome, event.Reason))
	}
	for _, work := range e.Pending {
		c.printf("pending\t%s\n", withReason(string(work.Kind)+", due "+work.Due.Format(time.RFC3339), work.Error))
	}
	c.neighbours("built from", e.Dependencies)
	c.neighbours("used by", e.Dependants)
	for _, output := range e.Outputs {
		c.printf("%s\t%s\n", output.Output, withReason(output.State, output.Problem))
	}
	return table.Flush()
}

func withReason(what, reason string) string { return strings.TrimSuffix(what+": "+reason, ": ") }

func (c client) neighbours(label string, n store.Neighbours) {
	shown := n.UUIDs[:min(len(n.UUIDs), shownNeighbours)]
	for _, id := range shown {
		c.printf("%s\t%s\n", label, id)
	}
	if n.Total > len(shown) {
		c.printf("%s\tand %d more\n", label, n.Total-len(shown))
	}
}
