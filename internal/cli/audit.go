package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"post-publication-combiner/internal/ops"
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
			&cli.BoolFlag{Name: "confirm", Usage: "let through the removals that the brake holds"},
		},
	}, audit)
}

func audit(ctx context.Context, c client) error {
	request := ops.AuditRequest{Rate: c.Int("rate"), DryRun: c.Bool("dry-run"), Policy: c.String("policy"), Confirm: c.Bool("confirm")}
	started, err := ask[ops.AuditStarted](ctx, c, http.MethodPost, "/admin/audit", encode(request))
	if err != nil {
		return err
	}
	if request.Confirm {
		c.printf("Let %d removals through.\n", started.Confirmed)
		return nil
	}
	figures, err := c.watchAudit(ctx)
	if err != nil {
		return err
	}
	if err := c.listFindings(ctx); err != nil {
		return err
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
		err = fmt.Errorf("%d documents could not be checked", figures.Failed)
	}
	return errors.Join(err, heldBack(figures))
}

func heldBack(a ops.Audit) error {
	if a.Brake == "" || a.Held == 0 {
		return nil
	}
	return fmt.Errorf("%d removals are held, since %s. If they are right, run audit --confirm; if not, mend the store or the policy, and run audit again", a.Held, a.Brake)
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
		case time.Since(moving) > stallPatience:
			return report.Audit, errors.New("the documents that the service knows are checked, and it keeps trying to read " + report.Error)
		}
		bar.show(report.PassChecked, report.PassChecked+report.Left)
	}
}

func (c client) listFindings(ctx context.Context) error {
	for after := model.UUID(""); ; {
		report, err := ask[ops.AuditReport](ctx, c, http.MethodGet, "/admin/audit?after="+string(after), nil)
		for _, finding := range append(report.Findings, report.HeldRemovals...) {
			about := strings.TrimPrefix(report.Titles[finding.UUID]+": "+finding.Detail, ": ")
			c.printf("%s  %-6s  %s\n", finding.UUID, finding.Verdict, about)
		}
		if err != nil || report.Next == "" {
			return err
		}
		after = report.Next
	}
}
