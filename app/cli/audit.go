package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"post-publication-combiner/app/ops"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/passes"
)

func auditCommand() *cli.Command {
	return calling(&cli.Command{
		Name: "audit", Usage: "compare every document with upstream and the policy now, and repair what differs",
		Flags: []cli.Flag{
			&cli.IntFlag{Name: "rate", Value: passes.DefaultRate, Usage: "documents a second"},
			&cli.BoolFlag{Name: "dry-run", Usage: "change nothing, and list what would be done"},
			&cli.StringFlag{Name: "policy", Usage: "address of another policy agent to try; implies --dry-run"},
			&cli.BoolFlag{Name: "held", Usage: "only list the changes that the brake holds"},
			&cli.BoolFlag{Name: "confirm", Usage: "list the held changes, and let them through"},
			&cli.BoolFlag{Name: "dismiss", Usage: "list the held changes, and refuse them"},
			&cli.StringFlag{Name: "list", Usage: "with --confirm or --dismiss, only the list that has this name"},
		},
	}, audit)
}

func audit(ctx context.Context, c client) error {
	request := ops.AuditRequest{
		Rate: c.Int("rate"), DryRun: c.Bool("dry-run"), Policy: c.String("policy"),
		Confirm: c.Bool("confirm"), Dismiss: c.Bool("dismiss"), List: strings.ToLower(strings.TrimSpace(c.String("list"))),
	}
	if request.Confirm || request.Dismiss || c.Bool("held") {
		return c.decideHolds(ctx, request)
	}
	if _, err := c.call(ctx, http.MethodPost, "/admin/audit", encode(request)); err != nil {
		return err
	}
	figures, err := c.watchAudit(ctx)
	if err != nil {
		return err
	}
	if err := c.listFindings(ctx); err != nil {
		return err
	}
	if figures.Cancelled {
		err = errors.New("the pass was cancelled")
	}
	if figures.DryRun {
		c.printf("Checked %d documents, and would repair %d. Nothing was changed.\n", figures.PassChecked, figures.WouldRepair)
	} else {
		c.printf("Checked %d documents, and repaired %d.\n", figures.PassChecked, figures.PassRepaired)
	}
	if figures.Unseen > 0 {
		c.printf("The document store lists %d that the service has never seen; reindex --all sends them.\n", figures.Unseen)
	}
	if figures.Failed > 0 {
		err = errors.Join(err, fmt.Errorf("%d documents could not be checked", figures.Failed))
	}
	return errors.Join(err, heldBack(figures))
}

func heldBack(a ops.Audit) error {
	if a.Brake == "" || a.Held == 0 {
		return nil
	}
	return fmt.Errorf("%d changes are held, since %s. If they are right, run audit --confirm --list %s; "+
		"if not, mend the store or the policy, and the holds end by themselves", a.Held, a.Brake, a.List)
}

// decideHolds prints a list of held changes. If the request says so, it then confirms or dismisses exactly the printed list.
func (c client) decideHolds(ctx context.Context, request ops.AuditRequest) error {
	count, held := 0, 0
	err := c.eachAuditPage(ctx, func(page ops.AuditReport) {
		held = page.Held
		request.List = cmp.Or(request.List, page.List)
		for _, change := range page.HeldChanges {
			if change.IsOn(request.List) {
				c.printHeld(change, page.Titles)
				count++
			}
		}
	})
	switch {
	case err != nil:
		return err
	case request.List == "" && held > 0:
		return fmt.Errorf("%d changes wait, and the brake has not put them on a list yet; try again in a moment", held)
	case request.List == "":
		c.printf("No change is held.\n")
		return nil
	case c.Bool("held"):
		c.printf("The list %s has %d changes.\n", request.List, count)
		return nil
	}
	done, err := ask[ops.AuditStarted](ctx, c, http.MethodPost, "/admin/audit", encode(request))
	switch {
	case err != nil:
		return err
	case request.Confirm:
		c.printf("Let %d changes through.\n", done.Confirmed)
	default:
		c.printf("Dismissed %d changes.\n", done.Dismissed)
	}
	return nil
}

// watchAudit returns once the pass is over, and the brake has decided on its removals.
func (c client) watchAudit(ctx context.Context) (ops.Audit, error) {
	bar := c.progressBar("Auditing")
	defer bar.close()
	for moving := time.Now(); ; wait.Sleep(ctx, pollInterval) {
		report, err := ask[ops.AuditReport](ctx, c, http.MethodGet, "/admin/audit", nil)
		switch {
		case err != nil:
			return report.Audit, fmt.Errorf("the audit goes on, and status shows it, but it cannot be watched: %w", err)
		case !report.Running:
			return report.Audit, nil
		case report.Left > 0 || report.Error == "":
			moving = time.Now()
		case time.Since(moving) > stallTimeout:
			return report.Audit, errors.New("the documents that the service knows are checked, and it keeps trying to read " + report.Error)
		}
		bar.show(report.PassChecked, report.PassChecked+report.Left)
	}
}

func (c client) listFindings(ctx context.Context) error {
	return c.eachAuditPage(ctx, func(page ops.AuditReport) {
		for _, finding := range page.Findings {
			c.printFinding(finding, page.Titles)
		}
		for _, change := range page.HeldChanges {
			c.printHeld(change, page.Titles)
		}
	})
}

func (c client) printHeld(change ops.HeldChange, titles ops.TitleMap) {
	change.Detail = fmt.Sprintf("%s (to %s, found by %s)", change.Detail, change.Harm, change.FoundBy)
	c.printFinding(change.Finding, titles)
}

func (c client) printFinding(finding store.Finding, titles ops.TitleMap) {
	about := strings.TrimPrefix(titles[finding.UUID]+": "+finding.Detail, ": ")
	c.printf("%s  %-6s  %s\n", finding.UUID, finding.Verdict, about)
}

func (c client) eachAuditPage(ctx context.Context, visit func(ops.AuditReport)) error {
	for after := model.UUID(""); ; {
		report, err := ask[ops.AuditReport](ctx, c, http.MethodGet, "/admin/audit?after="+string(after), nil)
		if err != nil {
			return err
		}
		visit(report)
		if report.Next == "" {
			return nil
		}
		after = report.Next
	}
}
