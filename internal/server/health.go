package server

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"post-publication-combiner/internal/wait"
)

const (
	checkInterval = 2 * time.Second
	// recoveryInterval is for a check that fails, so that a start or a recovery shows soon.
	recoveryInterval = 500 * time.Millisecond
	checkTimeout     = 5 * time.Second
	// wedgedAfter is far above what the slowest round of a check can take.
	wedgedAfter = 2 * time.Minute
)

// Check is one entry of /__health.
type Check struct {
	ID               string    `json:"id"`
	Name             string    `json:"name"`
	OK               bool      `json:"ok"`
	Severity         int       `json:"severity"`
	BusinessImpact   string    `json:"businessImpact"`
	TechnicalSummary string    `json:"technicalSummary"`
	PanicGuide       string    `json:"panicGuide"`
	CheckOutput      string    `json:"checkOutput"`
	LastUpdated      time.Time `json:"lastUpdated"`

	run func(context.Context) error
}

// Health is the answer of /__health.
type Health struct {
	SchemaVersion int     `json:"schemaVersion"`
	SystemCode    string  `json:"systemCode"`
	Name          string  `json:"name"`
	Description   string  `json:"description"`
	Checks        []Check `json:"checks"`
	OK            bool    `json:"ok"`
	// Severity is that of the gravest check that fails; 1 is gravest.
	Severity int `json:"severity,omitzero"`
}

// health runs the checks in the background, so that a probe is answered at once and costs upstream nothing.
type health struct {
	mu     sync.Mutex
	checks []Check
}

func newHealth(checks []Check) *health {
	for i := range checks {
		checks[i].CheckOutput, checks[i].LastUpdated = "not checked yet", time.Now().UTC()
		checks[i].PanicGuide = "docs/runbook.md#" + checks[i].ID
	}
	return &health{checks: checks}
}

func (h *health) run(ctx context.Context) error {
	var loops sync.WaitGroup
	for i := range h.checks {
		loops.Go(func() {
			for pause := time.Duration(0); wait.Sleep(ctx, pause); {
				if pause = recoveryInterval; h.update(ctx, &h.checks[i]) {
					pause = checkInterval
				}
			}
		})
	}
	loops.Wait()
	return nil
}

func (h *health) update(ctx context.Context, check *Check) bool {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	err := check.run(ctx)
	h.mu.Lock()
	defer h.mu.Unlock()
	if check.OK, check.CheckOutput, check.LastUpdated = err == nil, "OK", time.Now().UTC(); err != nil {
		check.CheckOutput = err.Error()
	}
	return check.OK
}

func (h *health) report() Health {
	h.mu.Lock()
	defer h.mu.Unlock()
	report := Health{
		SchemaVersion: 1, SystemCode: Name, Name: Name, Checks: slices.Clone(h.checks), OK: true,
		Description: "Combines content, annotations, recipes and dependencies into one current message for each document.",
	}
	for _, check := range h.checks {
		if !check.OK {
			report.OK, report.Severity = false, min(cmp.Or(report.Severity, check.Severity), check.Severity)
		}
	}
	return report
}

// failure is "" while all is well, and in ASCII.
func (h *health) failure() string {
	var reasons []string
	for _, check := range h.report().Checks {
		if !check.OK {
			quoted := strconv.QuoteToASCII(check.Name + ": " + check.CheckOutput)
			reasons = append(reasons, quoted[1:len(quoted)-1])
		}
	}
	return strings.Join(reasons, "\n")
}

// wedged looks at whether the checks still finish, and not at what they find.
func (h *health) wedged() string {
	for _, check := range h.report().Checks {
		if time.Since(check.LastUpdated) > wedgedAfter {
			return "the check " + check.ID + " has stopped running"
		}
	}
	return ""
}
