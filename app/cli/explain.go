package cli

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/urfave/cli/v3"

	"post-publication-combiner/app/ops"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
)

// shownNeighbours keeps a target with thousands of dependants on one screen.
const shownNeighbours = 10

func explainCommand() *cli.Command {
	return calling(&cli.Command{Name: "explain", ArgsUsage: "NAME", Usage: "say what became of a document, and why"}, explain)
}

// explain takes a name or a transaction id, and lists the documents where that leads to several.
func explain(ctx context.Context, c client) error {
	query := url.QueryEscape(c.Args().First())
	found, err := ask[ops.Found](ctx, c, http.MethodGet, "/admin/find?q="+query, nil)
	switch {
	case err != nil:
		return err
	case len(found.Documents) == 1:
		return c.explainOne(ctx, found.Documents[0].UUID)
	case len(found.Documents) > 1:
		c.printf("%s leads to %d documents. Explain one by its UUID:\n", c.Args().First(), len(found.Documents))
		for _, document := range found.Documents {
			c.printf("%s  %s (%s)\n", document.UUID, document.Title, document.State)
		}
		return nil
	case len(found.DeadLetters) == 0 && found.KafkaError != "":
		return fmt.Errorf("no document that has been combined has %.200q, and Kafka could not be searched: %s", c.Args().First(),
			found.KafkaError)
	case len(found.DeadLetters) == 0:
		return fmt.Errorf("404 Not Found: %w, or this transaction id: %.200q", store.ErrUnknownName, c.Args().First())
	}
	for _, letter := range found.DeadLetters {
		c.printf("dead letter: %s\nThe whole record is at /admin/dead-letters/%d/%d\n", letter.Reason, letter.Partition, letter.Offset)
	}
	return nil
}

func (c client) explainOne(ctx context.Context, id model.UUID) error {
	e, err := ask[ops.Explanation](ctx, c, http.MethodGet, "/admin/documents/"+string(id)+"?thorough", nil)
	if err != nil {
		return err
	}
	c.printf("%s: %s\n%s\n\n", e.UUID, e.State, e.Summary)
	table := tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)
	c.out = table
	if e.Title != "" {
		c.printf("title\t%s\n", e.Title)
	}
	if e.Verdict != nil {
		c.printf("verdict now\t%s\n", e.Verdict.String())
	}
	if e.Version != 0 {
		c.printf("version\t%d\n", e.Version)
	}
	for _, name := range e.Names {
		c.printf("name\t%s\n", name)
	}
	for _, t := range e.Takedowns {
		c.printf("takedown\t%s\n", withReason(fmt.Sprintf("%s, by %s at %s", t.Scope, t.By, t.At.Format(time.RFC3339)), t.Reason))
	}
	for _, event := range e.Waiting {
		c.printf("waiting\t%s  %s  %s in %s\n", event.Written.Format(time.RFC3339), event.TransactionID, string(event.Kind), event.Topic)
	}
	for _, letter := range e.DeadLetters {
		c.printf("dead letter\t%s  %s  offset %d: %s\n", letter.Time.Format(time.RFC3339), letter.TransactionID, letter.Offset,
			letter.Reason)
	}
	for _, event := range e.Events {
		outcome := string(event.Trigger) + " " + event.Outcome
		if event.FoundBy != "" {
			outcome += ", found by " + event.FoundBy
		}
		c.printf("event\t%s  %s  %s\n", event.Time.Format(time.RFC3339), event.TransactionID, withReason(outcome, event.Reason))
	}
	for _, work := range e.Pending {
		c.printf("pending\t%s\n", withReason(string(work.Kind)+", due "+work.Due.Format(time.RFC3339), work.Error))
	}
	c.neighbours("built from", e.Dependencies, e.Titles)
	c.neighbours("used by", e.Dependants, e.Titles)
	for _, output := range e.Outputs {
		c.printf("%s\t%s\n", output.Output, withReason(output.State, output.Problem))
	}
	return table.Flush()
}

func withReason(what, reason string) string { return strings.TrimSuffix(what+": "+reason, ": ") }

func (c client) neighbours(label string, n store.Neighbours, titles ops.TitleMap) {
	shown := n.UUIDs[:min(len(n.UUIDs), shownNeighbours)]
	for _, id := range shown {
		c.printf("%s\t%s\n", label, strings.TrimSpace(string(id)+"  "+titles[id]))
	}
	if n.Total > len(shown) {
		c.printf("%s\tand %d more\n", label, n.Total-len(shown))
	}
}
