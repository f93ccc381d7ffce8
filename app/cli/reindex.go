package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"post-publication-combiner/app/ops"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/processor/passes"
)

// stallTimeout is how long a command keeps watching a pass whose remaining jobs all fail.
const stallTimeout = 10 * time.Second

var selectors = []string{"uuid", "composerId", "capiUri", "recipeUid", "all", "index-only"}

func reindexCommand() *cli.Command {
	return calling(&cli.Command{
		Name: "reindex", Usage: "send documents again, by default to the forced topic",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "uuid", Usage: "the document with this UUID"},
			&cli.StringFlag{Name: "composerId", Usage: "the document with this fields.internalComposerCode"},
			&cli.StringFlag{Name: "capiUri", Usage: "the document at this path or URL"},
			&cli.StringFlag{Name: "recipeUid", Usage: "the document that the feed has this recipe from"},
			&cli.BoolFlag{Name: "all", Usage: "every document that the service or the document store knows"},
			&cli.BoolFlag{Name: "index-only", Usage: "send nothing, and rebuild the recipe index"},
			&cli.StringFlag{Name: "since", Usage: "only those published at or after this date, time or age"},
			&cli.StringFlag{Name: "until", Usage: "only those published at or before this date, time or age"},
			&cli.StringFlag{Name: "type", Usage: "only those of this type"},
			&cli.StringFlag{Name: "to", Value: "forced", Usage: "the topic: forced, or combined for consumers that do not read that"},
			&cli.IntFlag{Name: "rate", Value: passes.DefaultRate, Usage: "documents a second"},
			&cli.BoolFlag{Name: "dry-run", Usage: "say what would be done"},
		},
	}, reindex)
}

func reindex(ctx context.Context, c client) (err error) {
	chosen := slices.DeleteFunc(slices.Clone(selectors), func(flag string) bool {
		return !c.Bool(flag) && strings.TrimSpace(c.String(flag)) == ""
	})
	request := ops.ReindexRequest{Since: c.String("since"), Until: c.String("until"), Type: c.String("type"), To: c.String("to"),
		Rate: c.Int("rate"), DryRun: c.Bool("dry-run")}
	filtered := request.Since+request.Until+request.Type != ""
	if len(chosen) == 0 && filtered {
		chosen = []string{"all"}
	}
	if len(chosen) != 1 {
		return errors.New("reindex takes exactly one of --" + strings.Join(selectors, ", --"))
	}
	switch name := strings.TrimSpace(c.String(chosen[0])); chosen[0] {
	case "all":
		request.All = true
	case "index-only":
		return c.rebuildIndex(ctx)
	case "recipeUid":
		request.Names, err = c.articleOf(ctx, name)
		if err != nil {
			return err
		}
	default:
		request.Names = []string{name}
	}
	plan, err := ask[ops.ReindexPlan](ctx, c, http.MethodPost, "/admin/reindex", encode(request))
	switch {
	case err != nil:
		return err
	case request.DryRun && request.All && filtered:
		c.printf("Would send those that match, of the %d documents that the service knows and any others that the document store lists.\n",
			plan.Known)
	case request.DryRun && request.All:
		c.printf("Would send the %d documents that the service knows, and any others that the document store lists.\n", plan.Known)
	case request.DryRun:
		c.printf("Would send %s.\n", plan.UUIDs[0])
	default:
		return c.watchReindex(ctx, filtered)
	}
	return nil
}

func (c client) rebuildIndex(ctx context.Context) error {
	method, path, done := http.MethodPost, "/admin/recipes/index", "Rebuilt the recipe index."
	if c.Bool("dry-run") {
		method, path, done = http.MethodGet, "/admin/reindex", "Would rebuild the recipe index."
	}
	if _, err := c.call(ctx, method, path, nil); err != nil {
		return needsFeed(err)
	}
	c.printf("%s\n", done)
	return nil
}

func needsFeed(err error) error { return fmt.Errorf("%w (this needs the recipes output)", err) }

func (c client) articleOf(ctx context.Context, uid string) ([]string, error) {
	type found struct {
		Results []struct {
			Article string `json:"capiArticleId"`
		} `json:"results"`
	}
	answer, err := ask[found](ctx, c, http.MethodGet, "/recipes/api/content/by-uid?ids="+url.QueryEscape(uid), nil)
	if err != nil {
		return nil, needsFeed(err)
	} else if len(answer.Results) == 0 {
		return nil, fmt.Errorf("the feed has no recipe %q", uid)
	}
	return []string{answer.Results[0].Article}, nil
}

func (c client) watchReindex(ctx context.Context, filtered bool) error {
	p, err := c.awaitReindex(ctx)
	if err != nil {
		return err
	}
	figures, err := c.watchBrake(ctx)
	if err != nil {
		return err
	}
	if p.Held > 0 { // The changes that the brake has let through now count as sent.
		p, err = c.awaitReindex(ctx)
	}
	return errors.Join(err, c.reportReindex(p, filtered), heldBack(figures))
}

func (c client) reportReindex(p store.Progress, filtered bool) error {
	switch {
	case p.Cancelled:
		return errors.New("the reindex was cancelled: " + counts(p))
	case p.Error != "":
		return fmt.Errorf("reindexed %d documents, but %s", p.Sent, p.Error)
	case p.Total == 0 && p.Unreadable > 0:
		return fmt.Errorf("nothing was sent: none of the %d lines of the document store's list names a document", p.Unreadable)
	case p.Total == 0 && filtered:
		return errors.New("nothing was sent: no document matches --since, --until and --type")
	case p.Sent == 0 && p.Total > 0:
		return errors.New("nothing was sent: " + counts(p) + "; explain says why a document is skipped")
	case p.Sent == p.Total:
		c.printf("Reindexed %d of %d.\n", p.Sent, p.Total)
	default:
		c.printf("Reindexed %s. explain says why a document is skipped.\n", counts(p))
	}
	if p.Unreadable > 0 && p.Listed == 0 {
		return fmt.Errorf("none of the %d lines of the document store's list names a document, "+
			"so only the documents that the service knows were sent", p.Unreadable)
	}
	if p.Unreadable > 0 {
		c.printf("%d lines of the document store's list name no document.\n", p.Unreadable)
	}
	return nil
}

func counts(p store.Progress) string {
	text := fmt.Sprintf("%d of %d sent, %d skipped, %d failing, %d cancelled", p.Sent, p.Total, p.Skipped, p.Failing, p.Dropped)
	if p.Unselected > 0 {
		text += fmt.Sprintf("; the filters left out %d", p.Unselected)
	}
	if p.Held > 0 {
		text += fmt.Sprintf("; the brake has held %d of those skipped", p.Held)
	}
	return text
}

func (c client) awaitReindex(ctx context.Context) (store.Progress, error) {
	bar := c.progressBar("Reindexing")
	defer bar.close()
	for moving := time.Now(); ; wait.Sleep(ctx, pollInterval) {
		p, err := ask[store.Progress](ctx, c, http.MethodGet, "/admin/reindex", nil)
		switch {
		case err != nil:
			return p, fmt.Errorf("the reindex goes on, and status shows it, but it cannot be watched: %w", err)
		case p.Cancelled || !p.Running:
			return p, nil
		case p.Done+p.Failing < p.Total || p.Listing && p.Error == "":
			moving = time.Now()
		case time.Since(moving) > stallTimeout:
			return p, errors.New(withReason(counts(p)+"; the rest keeps failing, and the service keeps trying", p.Error))
		}
		bar.show(p.Done, p.Total)
	}
}

// watchBrake waits a little for the brake to decide on the removals that a pass has found.
func (c client) watchBrake(ctx context.Context) (ops.Audit, error) {
	for end := time.Now().Add(stallTimeout); ; wait.Sleep(ctx, pollInterval) {
		report, err := ask[ops.AuditReport](ctx, c, http.MethodGet, "/admin/audit", nil)
		if err != nil || report.Settled || time.Now().After(end) {
			return report.Audit, err
		}
	}
}
