package processor

import (
	"context"
	"time"

	"post-publication-combiner/clients"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
)

const (
	// fanOutDelay lets a burst of events about one target share a pass over its edges.
	fanOutDelay = 50 * time.Millisecond
	// A refresh waits for this much quiet, but no longer than refreshLatest.
	refreshQuiet  = 250 * time.Millisecond
	refreshLatest = 2 * time.Second
	// edgePage is more than the refreshes that can run at a time, so that finding them keeps ahead of sending them.
	edgePage = 1000
	// unavailableAfter is how often a changed target may fail before its dependants are sent without it.
	unavailableAfter = 2
)

func fanOut(id model.UUID, transactionID string) store.Work {
	return store.Work{UUID: id, Kind: store.FanOut, Due: time.Now().Add(fanOutDelay), TransactionID: transactionID}
}

func reread(id model.UUID, transactionID string) store.Work {
	return store.Work{UUID: id, Kind: store.Reread, Due: time.Now().Add(firstRetry), TransactionID: transactionID}
}

// withdrawIfExposing is for a dependant that cannot be sent as it is now. Its last message then stands,
// unless that shows a target which has since been withheld.
func (p *Processor) withdrawIfExposing(ctx context.Context, t *task, s state) (state, error) {
	edges, err := p.db.EdgesOf(ctx, t.id)
	if err != nil {
		return s, err
	}
	ids := make([]model.UUID, len(edges))
	for i, edge := range edges {
		ids[i] = edge.Target
	}
	rows, err := p.db.Load(ctx, ids...)
	if err != nil {
		return s, err
	}
	for i, edge := range edges {
		found, err := p.target(ctx, t.caller, rows[i])
		if err != nil {
			return s, err
		}
		if found.Status == model.StatusWithheld && edge.Seen != found.Through(model.View{}, nil).Digest {
			s.withdrawn = true
			return s.because(s.reason, "its last message shows %s, which is now withheld, and %s", edge.Target, s.detail), nil
		}
	}
	return s, nil
}

// runFanOut queues a refresh for each dependant whose last message does not show the target as it is.
// It keeps no position: after a crash, the edges that have caught up are passed over.
func (p *Processor) runFanOut(ctx context.Context, work *store.Work) (guessed bool, err error) {
	rows, err := p.db.Load(ctx, work.UUID)
	if err != nil {
		return false, err
	}
	found, err := p.target(ctx, clients.Caller{TransactionID: work.TransactionID}, rows[0])
	if err != nil {
		return false, err
	}
	if found.failure != nil && (work.Kind == store.Reread || work.Attempts < unavailableAfter) {
		return false, found.failure
	}
	if found.doubtful() && work.Kind == store.FanOut {
		if err := p.db.Queue(ctx, reread(work.UUID, work.TransactionID)); err != nil {
			return false, err
		}
	}

	current := map[model.Digest]model.Digest{} // What each view shows now.
	for after := (store.Edge{Target: work.UUID}); ; {
		edges, err := p.db.EdgesAfter(ctx, after, edgePage)
		if err != nil || len(edges) == 0 {
			return found.guessed, err
		}
		var refreshes []store.Work
		now := time.Now()
		for _, edge := range edges {
			if current[edge.ViewID] == 0 {
				view, err := edge.View()
				if err != nil {
					return false, err
				}
				current[edge.ViewID] = found.Through(view, p.config.DependencyPaths).Digest
			}
			if edge.Seen != current[edge.ViewID] {
				refreshes = append(refreshes, store.Work{
					UUID: edge.Dependant, Kind: store.Refresh, Due: now.Add(refreshQuiet), Latest: now.Add(refreshLatest),
					TransactionID: work.TransactionID, Cause: string(work.UUID),
				})
			}
		}
		if err := p.db.Queue(ctx, refreshes...); err != nil {
			return false, err
		}
		after = edges[len(edges)-1]
	}
}
