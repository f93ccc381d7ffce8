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
	// recoveryInterval replaces checkInterval while a check fails, so that a start or a recovery shows soon.
	recoveryInterval = 500 * time.Millisecond
	checkTimeout     = 5 * time.Second
	// wedgedAfter is how old a result may be before the replica counts as stuck. It is far above the longest that a check can take.
	wedgedAfter = 2 * time.Minute
	// severity is the same for every check, as in the original service.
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
	// Advisory keeps the check out of /__gtg, because the replica can do its work while the check fails.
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

// New returns a monitor of checks. name is the service's name, and panicGuide the address of its runbook.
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

// Report returns the latest results. Their causes are complete, and may name hosts.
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

// NotGoodToGo lists, in ASCII, the failing checks that are not advisory. It returns "" if there are none.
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

// Wedged names a check that has stopped finishing, whatever its last result was. It returns "" while all checks run.
func (r Report) Wedged() string {
	for _, check := range r.Checks {
		if time.Since(check.LastUpdated) > wedgedAfter {
			return "the check " + check.ID + " has stopped running"
		}
	}
	return ""
}
