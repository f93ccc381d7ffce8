package output

import (
	"context"
	"errors"
	"fmt"
	"time"

	"post-publication-combiner/internal/cdn"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
)

// State is what one output, or one receiver, holds of a document.
type State struct {
	Output string `json:"output"`
	// Version is the version of the last message that has been applied, or 0.
	Version int64  `json:"version"`
	State   string `json:"state"`
	Problem string `json:"problem,omitempty"`
}

// Explain asks each chosen output about a document, and then tells what each receiver has been sent.
func (s *Set) Explain(ctx context.Context, id model.UUID) (states []State, err error) {
	for _, output := range s.chosen {
		state, err := s.stateIn(ctx, output.Describe().Name, id)
		if err != nil {
			return nil, err
		}
		state.State, err = output.Explain(ctx, id)
		if err != nil {
			return nil, err
		}
		states = append(states, state)
	}
	for _, f := range s.receivers() {
		state, err := s.stateIn(ctx, f.name, id)
		if err != nil {
			return nil, err
		}
		states = append(states, state)
	}
	return states, nil
}

func (s *Set) stateIn(ctx context.Context, name string, id model.UUID) (State, error) {
	state := State{Output: name, State: "nothing to send"}
	var err error
	state.Version, state.Problem, err = s.versionIn(ctx, name, id)
	if err != nil {
		return state, err
	}
	if state.Version != 0 {
		state.State = "sent"
	}
	jobs, err := s.env.Queue.Of(ctx, string(id), 1, kindOf(name))
	for _, job := range jobs {
		state.State = "waiting to be sent"
		if job.Error != "" {
			state.Problem = job.Error
		}
	}
	return state, err
}

// versionIn returns the version of the last message that an output has had of a document, and any problem with it. An output that
// serves the table has the table's version.
func (s *Set) versionIn(ctx context.Context, name string, id model.UUID) (version int64, problem string, err error) {
	if name == s.tableServer() {
		row, err := s.env.Messages.Row(ctx, id)
		return row.Version, "", err
	}
	last, err := lastApplied(s.env.DB.Read(ctx), name, id)
	return last.version, last.problem, err
}

// onItsWay is how long a message may take to reach its topic, from the time that its version stands for.
const onItsWay = 2 * time.Second

// Behind names an output that lacks a document's last message and will never get it: the consumer has read past the
// time of that message, and the table does not have it.
func (s *Set) Behind(ctx context.Context, row *store.Document) (string, error) {
	due := time.UnixMicro(row.Delivery.Version).Add(onItsWay)
	if !s.Any() || row.Delivery.Version == 0 || time.Now().Before(due) {
		return "", nil
	}
	name, err := s.firstWithout(ctx, row)
	if err != nil || name == "" {
		return "", err
	}
	history, err := s.env.Queue.Total(ctx, historyKind)
	if err != nil || history.Count > history.Timers {
		return "", err
	}
	if past, err := s.hasReadPast(ctx, due); !past {
		return "", err
	}
	return s.firstWithout(ctx, row) // The message may have come meanwhile.
}

func (s *Set) firstWithout(ctx context.Context, row *store.Document) (string, error) {
	stored, err := s.env.Messages.Row(ctx, row.UUID)
	if err != nil || stored.Version >= row.Delivery.Version {
		return "", err
	}
	for _, name := range s.Readers() {
		version, _, err := s.versionIn(ctx, name, row.UUID)
		if err != nil {
			return "", err
		}
		if version < row.Delivery.Version && (row.State.Out() || version != 0) {
			return name, nil
		}
	}
	return "", nil
}

// Status is how one output, or one receiver, is doing.
type Status struct {
	Output   string `json:"output"`
	Backlog  int    `json:"backlog"`
	Problems int    `json:"problems"`
	// Receiver is set for the receiver of a webhook.
	Receiver bool `json:"receiver,omitzero"`
	// LagSeconds is how long the oldest waiting change has been queued. LastError is the latest failure of a change that still waits,
	// or says that the feed is incomplete.
	LagSeconds float64 `json:"lagSeconds"`
	LastError  string  `json:"lastError,omitempty"`
}

// Lag is LagSeconds, to the second.
func (s Status) Lag() time.Duration { return time.Duration(s.LagSeconds) * time.Second }

// Statuses returns the status of each chosen output, of each receiver, and then of the CDN's purges where there is a CDN.
func (s *Set) Statuses(ctx context.Context) (statuses []Status, err error) {
	for _, output := range s.chosen {
		status, err := s.statusOf(ctx, output.Describe().Name)
		if err != nil {
			return nil, err
		}
		backlog, err := output.Backlog(ctx)
		if err != nil {
			return nil, err
		}
		status.Backlog += backlog
		if output.Describe().ServesTable {
			status.LastError, err = s.incompleteness(ctx)
			if err != nil {
				return nil, err
			}
		}
		statuses = append(statuses, status)
	}
	for _, f := range s.receivers() {
		status, err := s.statusOf(ctx, f.name)
		if err != nil {
			return nil, err
		}
		statuses = append(statuses, status)
	}
	if !s.cdn.Enabled() {
		return statuses, nil
	}
	purges, err := s.env.Queue.Total(ctx, cdn.Kind)
	return append(statuses, Status{Output: "cdn", Backlog: purges.Count, Problems: purges.Failing}), err
}

// incompleteness tells operators that the table has gaps. It is "" where the table is complete.
func (s *Set) incompleteness(ctx context.Context) (string, error) {
	if complete, err := s.env.IsTableComplete(ctx); complete || err != nil {
		return "", err
	}
	return "the feed is incomplete; if it stays so once the outputs have caught up, run reindex --all", nil
}

// statusOf returns the status of an output or a receiver. It counts the history, the table's rows and their jobs in that order, in
// which work moves, so that it misses no work that moves on meanwhile.
func (s *Set) statusOf(ctx context.Context, name string) (Status, error) {
	status, q := Status{Output: name}, s.env.DB.Read(ctx)
	history, err := s.env.Queue.Total(ctx, historyKind)
	if err != nil {
		return status, err
	}
	status.Backlog = history.Count - history.Timers
	status.Problems, err = countProblems(q, name)
	f := s.followerNamed(name)
	if err != nil || f == nil {
		return status, err
	}
	at, err := readPlace(q, name)
	if err != nil {
		return status, err
	}
	if at.format != f.description.Format && !f.outranked.Load() { // The pass is about to start again.
		at.position = 0
	}
	unqueued, err := f.countUnqueued(q, at.position)
	if err != nil {
		return status, err
	}
	jobs, err := s.env.Queue.Summary(ctx, kindOf(name))
	status.Receiver = f.remote
	status.Backlog += unqueued + jobs.Waiting
	status.Problems += jobs.Failing
	status.LastError = jobs.LastError
	if jobs.Waiting > 0 {
		status.LagSeconds = max(time.Since(jobs.Oldest).Seconds(), 0)
	}
	return status, err
}

// HasCDN reports whether changed URLs are purged.
func (s *Set) HasCDN() bool { return s.cdn.Enabled() }

// CheckCDN returns an error while any purge is failing.
func (s *Set) CheckCDN(ctx context.Context) error {
	failing, _ := s.env.Queue.Failing(ctx, 1, cdn.Kind) // The database's own check reports its being away.
	if len(failing) > 0 {
		return errors.New("purges are failing: " + failing[0].Error)
	}
	return nil
}

// HasReceivers reports whether any webhook is set.
func (s *Set) HasReceivers() bool { return len(s.receivers()) > 0 }

// CheckReceivers returns an error while any receiver refuses a document, or cannot be reached.
func (s *Set) CheckReceivers(ctx context.Context) (failures error) {
	for _, f := range s.receivers() {
		failing, _ := s.env.Queue.Failing(ctx, 1, kindOf(f.name)) // The database's own check reports its being away.
		for _, job := range failing {
			failures = errors.Join(failures, fmt.Errorf("%s: %s", f.name, job.Error))
		}
	}
	return failures
}
