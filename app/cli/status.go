package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"text/tabwriter"
	"time"

	"post-publication-combiner/app/ops"
	"post-publication-combiner/outputs/output"

	"github.com/urfave/cli/v3"
)

func statusCommand() *cli.Command {
	return calling(&cli.Command{Name: "status", Usage: "show health, lag and pending work; fails while a health check does"}, status)
}

func status(ctx context.Context, c client) error {
	s, err := ask[ops.Status](ctx, c, http.MethodGet, "/admin/status", nil)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)
	c.out = table
	for _, check := range s.Health.Checks {
		c.printf("check\t%s\t%s\n", check.Name, check.CheckOutput)
	}
	if s.PausedSince.IsZero() {
		c.printf("intake\trunning\treplicas: %d\n", s.IntakeMembers)
	} else {
		c.printf("intake\tpaused\tsince %s\n", s.PausedSince.Format(time.RFC3339))
	}
	for _, lag := range s.Lags {
		c.printf("lag\t%s\t%d in %s\n", lag.Stage, lag.Records, lag.Topic)
	}
	for _, backlog := range s.Pending {
		c.printf("pending\t%s\t%d, the oldest from %v ago\n", backlog.Kind, backlog.Count, time.Since(backlog.Oldest).Round(time.Second))
	}
	for _, output := range s.Outputs {
		c.printf("output\t%s\t%s\n", output.Output, progressOf(output))
	}
	if s.Reindex.Running {
		c.printf("reindex\trunning\t%s\n", counts(s.Reindex))
	}
	if s.DatabaseError == "" {
		c.printf("audit\t%s\t%d checked, %d repaired, %d held; the oldest check is %v old\n",
			map[bool]string{true: "full pass", false: "background"}[s.Audit.Running],
			s.Audit.Checked, s.Audit.Repaired, s.Audit.Held, time.Duration(s.Audit.OldestCheckSeconds)*time.Second)
	}
	c.printf("dead letters\t\t%d\n", s.DeadLetters)
	if err := table.Flush(); err != nil {
		return err
	}
	if err := incomplete(s); err != nil || s.Health.OK {
		return err
	}
	return errors.New("a health check fails")
}

func progressOf(status output.Status) string {
	text := fmt.Sprintf("%d waiting, %d with a problem", status.Backlog, status.Problems)
	if lag := status.Lag(); lag > 0 {
		text += fmt.Sprintf("; %v behind", lag)
	}
	if status.LastError != "" {
		text += "; last error: " + status.LastError
	}
	return text
}

func incomplete(s ops.Status) (err error) {
	if s.KafkaError != "" {
		err = errors.New("no figures from Kafka: " + s.KafkaError)
	}
	if s.DatabaseError != "" {
		err = errors.Join(err, errors.New("no figures from the database: "+s.DatabaseError))
	}
	return err
}
