package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/urfave/cli/v3"

	"post-publication-combiner/app/ops"
)

const (
	// shownRunes is how many characters of a changed value are shown. The first leadRunes of them come before the first difference.
	shownRunes = 200
	leadRunes  = 40
)

func restoreSnapshotCommand() *cli.Command {
	return calling(&cli.Command{
		Name: "restore-snapshot", ArgsUsage: "NAME",
		Usage: "publish a document's snapshot again; with an outside store, print it for its publisher",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "snapshot", Usage: "its timestamp; without one, the snapshots are listed"},
			&cli.BoolFlag{Name: "yes", Usage: "do not ask after showing what will change"},
		},
	}, restoreSnapshot)
}

// restoreSnapshot writes only its result to standard output, so that a printed document can be redirected to a file.
func restoreSnapshot(ctx context.Context, c client) error {
	if c.String("snapshot") == "" {
		return listSnapshots(ctx, c)
	}
	path := c.named("/admin/restores/") + "?snapshot=" + url.QueryEscape(c.String("snapshot"))
	plan, err := ask[ops.Restoration](ctx, c, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	aside := client{c.Command, c.Root().ErrWriter}
	aside.showChanges(plan)
	if !plan.CanPublish {
		aside.printf("The content store is an outside one, so nothing is changed. Publish this document there, with a new lastModified.\n")
		_, err := fmt.Fprintf(c.out, "%s\n", plan.Document)
		return err
	}
	if !c.Bool("yes") && !aside.agrees("Publish it?") {
		return errors.New("nothing is restored; --yes restores without asking")
	}
	if _, err := c.call(ctx, http.MethodPost, path+"&etag="+url.QueryEscape(plan.ETag), nil); err != nil {
		return err
	}
	c.printf("Restored %s to its snapshot of %s.\n", plan.UUID, plan.Snapshot)
	return nil
}

func listSnapshots(ctx context.Context, c client) error {
	page, err := c.call(ctx, http.MethodGet, c.named("/admin/snapshots/"), nil)
	if err != nil {
		return err
	}
	for _, snapshot := range gjson.GetBytes(page, "snapshots").ForEach {
		c.printf("%s  %-20s  %s\n", snapshot.Get("timestamp").Str, snapshot.Get("info.metadata.reason").Str,
			snapshot.Get("info.summary.live.content.title").Str)
	}
	c.printf("Choose one with --snapshot.\n")
	return nil
}

func (c client) showChanges(plan ops.Restoration) {
	if len(plan.Changes.List) == 0 {
		c.printf("The document is as it was in that snapshot.\n")
	}
	for _, change := range plan.Changes.List {
		before, after := fromFirstDifference([]rune(change.Before), []rune(change.After))
		c.printf("%s\n", change.Path)
		if before != "" {
			c.printf("  - %s\n", before)
		}
		if after != "" {
			c.printf("  + %s\n", after)
		}
	}
	if plan.Changes.More > 0 {
		c.printf("and %d more\n", plan.Changes.More)
	}
	if plan.TakenDown {
		c.printf("The document is taken down, and stays so until: takedown --undo\n")
	}
}

func fromFirstDifference(before, after []rune) (string, string) {
	same := 0
	for same < min(len(before), len(after)) && before[same] == after[same] {
		same++
	}
	excerpt := func(text []rune) string {
		start := max(same-leadRunes, 0)
		end := min(start+shownRunes, len(text))
		shown := string(text[start:end])
		if start > 0 {
			shown = "…" + shown
		}
		if end < len(text) {
			shown += "…"
		}
		return shown
	}
	return excerpt(before), excerpt(after)
}

func (c client) agrees(question string) bool {
	c.printf("%s [y/N] ", question)
	line, _ := bufio.NewReader(c.Root().Reader).ReadString('\n') // No answer is no.
	answer := strings.ToLower(strings.TrimSpace(line))
	return answer == "y" || answer == "yes"
}
