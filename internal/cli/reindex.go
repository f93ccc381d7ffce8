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

	"github.com/go-json-experiment/json"
	"github.com/schollz/progressbar/v3"
	"github.com/urfave/cli/v3"

	"post-publication-combiner/internal/server"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/processor"
)

// stallPatience is how long the command watches a reindex in which everything that is left fails.
const stallPatience = 10 * time.Second

var selectors = []string{"uuid", "composerId", "capiUri", "recipeUid", "all", "index-only"}

func reindexCommand() *cli.Command {
	return calling(&cli.Command{
		Name: "reindex", Usage: "send documents to the forced topic again",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "uuid", Usage: "the document with this UUID"},
			&cli.StringFlag{Name: "composerId", Usage: "the document with this fields.internalComposerCode"},
			&cli.StringFlag{Name: "capiUri", Usage: "the document at this path or URL"},
			&cli.StringFlag{Name: "recipeUid", Usage: "the document that the feed has this recipe from"},
			&cli.BoolFlag{Name: "all", Usage: "every document that the service or the document store knows"},
			&cli.BoolFlag{Name: "index-only", Usage: "send nothing, and rebuild the recipe index"},
			&cli.IntFlag{Name: "rate", Value: processor.DefaultReindexRate, Usage: "documents a second"},
			&cli.BoolFlag{Name: "dry-run", Usage: "say what would be done"},
		},
	}, reindex)
}

func reindex(ctx context.Context, c client) (err error) {
	chosen := slices.DeleteFunc(slices.Clone(selectors), func(flag string) bool { return !c.Bool(flag) && strings.TrimSpace(c.String(flag)) == "" })
	if len(chosen) != 1 {
		return errors.New("reindex takes exactly one of --" + strings.Join(selectors, ", --"))
	}
	request := server.ReindexRequest{All: c.Bool("all"), Rate: c.Int("rate"), DryRun: c.Bool("dry-run")}
	switch name := strings.TrimSpace(c.String(chosen[0])); chosen[0] {
	case "all":
	case "index-only":
		return c.rebuildIndex(ctx)
	case "recipeUid":
		if request.Names, err = c.articleOf(ctx, name); err != nil {
			return err
		}
	default:
		request.Names = []string{name}
	}
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	plan, err := ask[server.ReindexPlan](ctx, c, http.MethodPost, "/admin/reindex", body)
	switch {
	case err != nil:
		return err
	case request.DryRun && request.All:
		c.printf("Would send the %d documents that the service knows, and any others that the document store lists.\n", plan.Known)
	case request.DryRun:
		c.printf("Would send %s.\n", plan.UUIDs[0])
	default:
		return c.watchReindex(ctx)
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

func (c client) watchReindex(ctx context.Context) error {
	bar := progressbar.NewOptions(1, progressbar.OptionSetWriter(c.Root().ErrWriter), progressbar.OptionSetDescription("Reindexing"),
		progressbar.OptionShowCount(), progressbar.OptionClearOnFinish())
	defer bar.Close()
	for moving := time.Now(); ; wait.Sleep(ctx, pollInterval) {
		p, err := ask[store.Progress](ctx, c, http.MethodGet, "/admin/reindex", nil)
		switch {
		case err != nil:
			return fmt.Errorf("the reindex goes on, and status shows it, but it cannot be watched: %w", err)
		case p.Cancelled:
			return fmt.Errorf("the reindex was cancelled after %d documents", p.Done)
		case !p.Running && p.Error != "":
			return fmt.Errorf("reindexed %d documents, but %s", p.Done, p.Error)
		case !p.Running:
			_ = bar.Finish() // The bar is only decoration.
			c.printf("Reindexed %d of %d.\n", p.Done, p.Total)
			return nil
		case p.Done+p.Failing < p.Total || p.Listing && p.Error == "":
			moving = time.Now()
		case time.Since(moving) > stallPatience:
			return errors.New(withReason(fmt.Sprintf("%d of %d are done; the rest keeps failing, and the service keeps trying", p.Done, p.Total), p.Error))
		}
		if p.Done < p.Total { // A full bar would close itself while the listing goes on.
			bar.ChangeMax(p.Total)
			_ = bar.Set(p.Done) // The bar is only decoration.
		}
	}
}
