package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/urfave/cli/v3"

	"post-publication-combiner/app/ops"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/wait"
)

func drainCommand() *cli.Command {
	return calling(&cli.Command{
		Name: "drain", Usage: "pause intake, and wait until every event that was taken in has been dealt with",
		Flags: []cli.Flag{
			&cli.DurationFlag{Name: "timeout", Usage: "fail after this long", DefaultText: "never"},
			&cli.BoolFlag{Name: "undo", Usage: "resume intake"},
		},
	}, drain)
}

func drain(ctx context.Context, c client) error {
	if c.Bool("undo") {
		_, err := c.call(ctx, http.MethodPost, "/admin/intake/resume", nil)
		if err == nil {
			c.printf("Intake is running.\n")
		}
		return err
	}
	if timeout := c.Duration("timeout"); timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	if _, err := c.call(ctx, http.MethodPost, "/admin/intake/pause", nil); err != nil {
		return err
	}
	c.printf("Intake is paused.\n")
	for shown := ""; ; wait.Sleep(ctx, pollInterval) {
		s, err := ask[ops.Status](ctx, c, http.MethodGet, "/admin/status", nil)
		switch {
		case ctx.Err() != nil:
			return fmt.Errorf("not drained, and intake stays paused; left: %s", shown)
		case err != nil:
			return err
		case s.DatabaseError == "" && s.PausedSince.IsZero():
			return errors.New("not drained: someone has resumed intake")
		}
		left := undrained(s)
		if left == "" {
			c.printf("Drained. Resume with: drain --undo\n")
			return nil
		}
		if left != shown {
			c.printf("Waiting for %s\n", left)
		}
		shown = left
	}
}

// undrained describes the work that is left, or returns "" if there is none.
func undrained(s ops.Status) string {
	if err := incomplete(s); err != nil {
		return err.Error()
	}
	var left []string
	if s.IntakeMembers > 0 {
		left = append(left, fmt.Sprintf("%d replicas to stop reading", s.IntakeMembers))
	}
	for _, lag := range s.Lags {
		if lag.Stage == ops.StageWork && lag.Records > 0 {
			left = append(left, fmt.Sprintf("%d in the work topic", lag.Records))
		}
	}
	for _, backlog := range s.Pending {
		if !store.IsPrecaution(backlog.Kind) {
			left = append(left, fmt.Sprintf("%d %s", backlog.Count, backlog.Kind))
		}
	}
	return strings.Join(left, ", ")
}
