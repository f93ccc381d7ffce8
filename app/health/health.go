// Package health runs checks in the background, so that a probe is answered at once and costs upstream nothing.
// It knows nothing of what is checked.
package health

import (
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
	// severity is that of every check, as it is of the original service's.
	severity = 2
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

	Run func(context.Context) error `json:"-"`
	// Advisory keeps it out of /__gtg: the replica does its work although the check fails.
	Advisory bool `json:"-"`
}

// Report is the answer of /__health.
type Report struct {
	SchemaVersion int     `json:"schemaVersion"`
	SystemCode    string  `json:"systemCode"`
	Name          string  `json:"name"`
	Description   string  `json:"description"`
	Checks        []Check `json:"checks"`
	OK            bool    `json:"ok"`
	// Severity is set while a check fails.
	Severity int `json:"severity,omitzero"`
}

// Monitor has the latest result of each check.
type Monitor struct {
	name   string
	mu     sync.Mutex
	checks []Check
}

// New takes the service's name, and the address of its runbook.
func New(name, panicGuide string, checks []Check) *Monitor {
	for i := range checks {
		check := &checks[i]
		check.CheckOutput = "not checked yet"
		check.LastUpdated = time.Now().UTC()
		check.Severity = severity
		check.PanicGuide = panicGuide
		if !strings.Contains(panicGuide, "#") {
			check.PanicGuide += "#" + check.ID
		}
	}
	return &Monitor{name: name, checks: checks}
}

// Run keeps the results current until ctx ends.
func (m *Monitor) Run(ctx context.Context) {
	var loops sync.WaitGroup
	for i := range m.checks {
		loops.Go(func() {
			for ctx.Err() == nil {
				pause := m.update(ctx, &m.checks[i])
				wait.Sleep(ctx, pause)
			}
		})
	}
	loops.Wait()
}

// update runs a check, and returns the pause before its next run.
func (m *Monitor) update(ctx context.Context, check *Check) time.Duration {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	err := check.Run(ctx)
	m.mu.Lock()
	defer m.mu.Unlock()
	check.LastUpdated = time.Now().UTC()
	check.OK = err == nil
	check.CheckOutput = "OK"
	if err != nil {
		check.CheckOutput = err.Error()
		return recoveryInterval
	}
	return checkInterval
}

// Report has the causes in full, which may name hosts.
func (m *Monitor) Report() Report {
	m.mu.Lock()
	defer m.mu.Unlock()
	report := Report{
		SchemaVersion: 1, SystemCode: m.name, Name: m.name, Checks: slices.Clone(m.checks), OK: true,
		Description: "Combines content, annotations, recipes and dependencies into one current message for each document.",
	}
	if slices.ContainsFunc(m.checks, func(check Check) bool { return !check.OK }) {
		report.OK = false
		report.Severity = severity
	}
	return report
}

// NotGoodToGo is "" while every check that is not advisory passes, and otherwise lists the failures in ASCII.
func (r Report) NotGoodToGo() string {
	var reasons []string
	for _, check := range r.Checks {
		if !check.OK && !check.Advisory {
			quoted := strconv.QuoteToASCII(check.Name + ": " + check.CheckOutput)
			reasons = append(reasons, quoted[1:len(quoted)-1])
		}
	}
	return strings.Join(reasons, "\n")
}

// Wedged looks at whether the checks still finish, and not at what they find. It is "" while they do.
func (r Report) Wedged() string {
	for _, check := range r.Checks {
		if time.Since(check.LastUpdated) > wedgedAfter {
			return "the check " + check.ID + " has stopped running"
		}
	}
	return ""
}
