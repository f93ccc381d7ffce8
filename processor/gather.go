package processor

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"post-publication-combiner/clients"
	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/dependencies"
	"post-publication-combiner/processor/facts"
	"post-publication-combiner/processor/rules"
)

// lastMessageTimeout bounds the search for a last message, after which its document is withdrawn or the look tried again.
const lastMessageTimeout = 5 * time.Second

// gathering is what has been found out about one document, for one or more decisions.
type gathering struct {
	*Processor
	sources  *facts.Sources
	caller   clients.Caller
	upstream *facts.Gatherer
	dryRun   bool

	row store.Document
	// resolution belongs to the latest decision, and is empty where that needed none. lastResolved is the latest resolution that any
	// decision has needed.
	resolution, lastResolved dependencies.Resolution
	// removedAt has the Delivery.RemovedAt of each target that a decision has rested on.
	removedAt map[model.UUID]int64
}

func (p *Processor) gather(sources *facts.Sources, id model.UUID, caller clients.Caller) *gathering {
	return &gathering{Processor: p, sources: sources, caller: caller, upstream: sources.About(id, caller), row: store.Document{UUID: id}}
}

// recycle gives back the buffers that hold upstream's documents. The documents must not be read afterwards.
func (g *gathering) recycle() {
	g.upstream.Close()
	g.caller.Memory.Recycle()
}

func (g *gathering) close() {
	g.recycle()
	g.caller.Memory.Release()
}

func (g *gathering) load(ctx context.Context) error {
	rows, err := g.Store.Load(ctx, g.row.UUID)
	if err == nil {
		g.row = rows[0]
	}
	return err
}

// decide finds out what the rules ask for, until they come to a verdict. It fails only when ctx ends.
func (g *gathering) decide(ctx context.Context, known rules.Facts) (rules.Decision, error) {
	known.Settings, known.Upstream = &g.sources.Settings, &g.upstream.Upstream
	g.resolution = dependencies.Resolution{}
	asking := ctx
	if known.Trigger.Priority == rules.Urgent {
		var cancel context.CancelFunc
		asking, cancel = context.WithTimeout(ctx, rules.UrgentTimeout)
		defer cancel()
	}
	for ctx.Err() == nil {
		d := rules.Decide(g.row.Memory, known, g.Now())
		switch d.Need.Fact {
		case rules.NoFact:
			return d, nil
		case rules.ResolvedDependencies:
			known.Dependencies = rules.Answered(g.resolve(asking, d.Need.Content))
		case rules.LastMessage:
			known.LastSent = rules.Answered(g.lastSent(ctx))
		default:
			g.upstream.Find(asking, d.Need)
		}
	}
	return rules.Decision{}, ctx.Err()
}

func (g *gathering) resolve(ctx context.Context, content *model.Document) (encoded []byte, err error) {
	g.resolution, err = g.graph.Resolve(ctx, dependencies.Request{
		UUID: g.row.UUID, Content: content, Caller: g.caller, Sources: g.sources, DryRun: g.dryRun, Earlier: g.lastResolved,
	})
	g.lastResolved = g.resolution
	for id, at := range g.resolution.RemovedAt {
		g.restsOn(id, at)
	}
	return g.resolution.Encoded, err
}

func (g *gathering) restsOn(target model.UUID, removedAt int64) {
	if g.removedAt == nil {
		g.removedAt = map[model.UUID]int64{}
	}
	if _, noted := g.removedAt[target]; !noted {
		g.removedAt[target] = removedAt
	}
}

var errCatchingUp = errors.New("the database has gone back in time, and does not know the last message yet")

// lastSent reads the document's last message back from Kafka, with the rows of its targets. The message is nil where the newest
// version is not on the topic. lastSent fails during a catch-up, since the row may name a message that later ones have replaced.
func (g *gathering) lastSent(ctx context.Context) (last rules.LastSent, err error) {
	ctx, cancel := context.WithTimeout(ctx, lastMessageTimeout)
	defer cancel()
	catchingUp, err := g.Store.IsCatchingUp(ctx)
	if err != nil {
		return last, err
	}
	if catchingUp {
		return last, errCatchingUp
	}
	last.Message, err = g.LastMessage(ctx, &g.row)
	if err != nil {
		return last, err
	}
	edges, err := g.Store.EdgesOf(ctx, g.row.UUID)
	if err != nil {
		return last, err
	}
	ids := make([]model.UUID, len(edges))
	for i, edge := range edges {
		ids[i] = edge.Target
	}
	targets, err := g.Store.Load(ctx, ids...)
	last.Targets = make(map[model.UUID]rules.Memory, len(targets))
	for _, target := range targets {
		last.Targets[target.UUID] = target.Memory
		g.restsOn(target.UUID, target.Delivery.RemovedAt)
	}
	return last, err
}

// checkTargets fails with errOvertaken where something has been removed from a target since the target was read. The round's messages
// have their versions by now, so a removal that this check misses has a later version.
func (g *gathering) checkTargets(ctx context.Context) error {
	if len(g.removedAt) == 0 {
		return nil
	}
	removals, err := g.Store.Removals(ctx, slices.Collect(maps.Keys(g.removedAt)))
	for id, at := range removals {
		if g.removedAt[id] != at {
			return errOvertaken
		}
	}
	return err
}

// Preview returns the decision that an audit would come to now. It changes nothing, and believes at once a store that lacks the
// document. policy, unless it is nil, is asked in place of the service's own.
func (p *Processor) Preview(ctx context.Context, id model.UUID, policy facts.Policy, caller clients.Caller) (*rules.Decision, error) {
	sources := *p.Sources
	if policy != nil {
		sources.Policy, sources.Settings.Policy = policy, true
	}
	caller.Memory = p.Budget.Lease(budget.Look)
	g := p.gather(&sources, id, caller)
	g.dryRun = true
	defer g.close()
	if err := g.load(ctx); err != nil {
		return nil, err
	}
	g.row.Newest.BehindSince = p.Now().Add(-rules.MaxStoreLag)
	d, err := g.decide(ctx, rules.Facts{UUID: id, Trigger: rules.Audit, Permitted: rules.AnyHarm, TransactionID: caller.TransactionID})
	return &d, err
}
