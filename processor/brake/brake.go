// Package brake decides whether the harmful changes that nobody has announced go by themselves, or wait for an operator.
//
// The rules say which changes are harmful, and a look stores each such change as a hold. One job, on one replica at a time,
// weighs all holds: few go, and many are held. The job also has held documents looked at again, so that a hold ends
// once its cause has gone. docs/brake.md says the same for operators.
package brake

import (
	"context"
	"slices"
	"time"

	"github.com/sirupsen/logrus"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/processor/rules"
)

const (
	// weighingStep is the pause between two runs while a change awaits the brake's decision, and holdingStep the pause otherwise.
	weighingStep = 250 * time.Millisecond
	holdingStep  = 2 * time.Second
	// revisitsPerStep bounds what held documents cost upstream to 50 looks a second.
	revisitsPerStep = 100
	// revisitDismissedAfter is the pause between two looks at a document whose change an operator has refused.
	revisitDismissedAfter = time.Hour
)

// Store is the part of store.Store that is needed here.
type Store interface {
	ListNewHolds(ctx context.Context, now time.Time) error
	HoldGroups(ctx context.Context) ([]store.HoldGroup, error)
	SetHoldStatus(ctx context.Context, group store.HoldGroup, status store.HoldStatus, why string) error
	ReleaseHolds(ctx context.Context, group store.HoldGroup, foundBy, now time.Time) error
	RevisitHolds(ctx context.Context, now, next, nextIfDismissed time.Time, limit int) error
	BrakeMemory(ctx context.Context) (store.BrakeMemory, error)
	SetBrakeMemory(ctx context.Context, memory store.BrakeMemory) error
	PassState(ctx context.Context, finder store.Finder) (store.PassState, error)
	CountOut(ctx context.Context, limit int) (int, error)
}

// Brake runs the single job that exists while any change is held.
type Brake struct {
	Store  Store
	Limits Limits
	Now    func() time.Time
	Log    logrus.FieldLogger

	// revisited is when this replica last queued looks at held documents.
	revisited time.Time
}

// Worker returns the worker for the brake's job.
func (b *Brake) Worker() queue.Worker {
	return queue.Worker{Kind: store.Brake, Slots: 1, Do: queue.Each(b.run), LongestBackoff: 5 * time.Second}
}

func (b *Brake) run(ctx context.Context, job *queue.Job) error {
	now := b.Now()
	s, err := b.readSituation(ctx, now)
	if err != nil || len(s.groups) == 0 {
		return err
	}
	for _, group := range s.groups {
		if err := b.act(ctx, s, group); err != nil {
			return err
		}
	}
	if err := b.revisit(ctx, now); err != nil {
		return err
	}
	step := holdingStep
	if slices.ContainsFunc(s.groups, s.isAboutToBeWeighed) {
		step = weighingStep
	}
	// Counting a very long list must not take most of the database's time.
	job.Again(now.Add(max(step, 10*b.Now().Sub(now))), queue.Normal)
	return nil
}

// readSituation reads all that one run needs, and updates the brake's stored memory. It counts the holds after it has read their passes'
// state, so that the count is final for a pass that has ended.
func (b *Brake) readSituation(ctx context.Context, now time.Time) (s *situation, err error) {
	s = &situation{limits: b.Limits, now: now}
	s.passes, err = b.readPasses(ctx)
	if err != nil {
		return nil, err
	}
	if err := b.Store.ListNewHolds(ctx, now); err != nil {
		return nil, err
	}
	s.groups, err = b.Store.HoldGroups(ctx)
	if err != nil {
		return nil, err
	}
	s.out, err = b.Store.CountOut(ctx, b.Limits.PerDay*b.Limits.OneInOut)
	if err != nil {
		return nil, err
	}
	s.memory, err = b.Store.BrakeMemory(ctx)
	if err != nil || !s.updateMemory() {
		return s, err
	}
	return s, b.Store.SetBrakeMemory(ctx, s.memory)
}

func (b *Brake) readPasses(ctx context.Context) (map[store.Finder]store.PassState, error) {
	groups, err := b.Store.HoldGroups(ctx)
	if err != nil {
		return nil, err
	}
	passes := map[store.Finder]store.PassState{}
	for _, group := range groups {
		if group.Status != store.Waiting {
			continue
		}
		passes[group.Finder], err = b.Store.PassState(ctx, group.Finder)
		if err != nil {
			return nil, err
		}
	}
	return passes, nil
}

func (b *Brake) act(ctx context.Context, s *situation, group store.HoldGroup) error {
	switch ruling := s.weigh(group); {
	case ruling.status != "":
		b.Log.Errorf("%d changes are held, since %s", group.Count, ruling.why)
		return b.Store.SetHoldStatus(ctx, group, ruling.status, ruling.why)
	case !ruling.releaseFoundBy.IsZero():
		return b.Store.ReleaseHolds(ctx, group, ruling.releaseFoundBy, s.now)
	}
	return nil
}

func (b *Brake) revisit(ctx context.Context, now time.Time) error {
	if now.Sub(b.revisited) < holdingStep {
		return nil
	}
	b.revisited = now
	return b.Store.RevisitHolds(ctx, now, now.Add(rules.RevisitAfter), now.Add(revisitDismissedAfter), revisitsPerStep)
}
