package output

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"post-publication-combiner/internal/cdn"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
)

// A removal reaches the outputs in three ways. Its messages are the ordinary one, but they may wait behind a backlog,
// or for Kafka. So routes ask Hidden before they show a document, and a job gives each public output a delete of
// its own, which also clears buckets, fronts and the CDN.

const (
	// dependantsGrace is how long a dependant's message has to arrive, before the outputs drop the dependant until it does.
	dependantsGrace = time.Second
	hideStep        = 250 * time.Millisecond
	hidesAtOnce     = 32
)

// shownTargets lists the documents whose content a message has, for the column shows.
func shownTargets(message *model.Message) string {
	var ids []string
	for _, entry := range model.ParseDependencies(message.Dependencies).All() {
		if entry.Content != nil {
			ids = append(ids, string(entry.UUID))
		}
	}
	slices.Sort(ids)
	return strings.Join(slices.Compact(ids), " ")
}

// Hiding is why an output may not show a document that it still has.
type Hiding int

// The hidings.
const (
	NotHidden Hiding = iota
	// Removed is the document itself.
	Removed
	// Outdated shows something that has been removed, and will come back without it.
	Outdated
)

// Hidden has an entry for each of some documents that an output may not show now. Read what is to be shown
// afterwards: what was read before may have been removed by a message that the output has applied in between.
func (e *Env) Hidden(ctx context.Context, output string, ids ...model.UUID) (map[model.UUID]Hiding, error) {
	holdings, err := listHoldings(ctx, e.DB, output, ids)
	if err != nil {
		return nil, err
	}
	hidden := map[model.UUID]Hiding{}
	var targets []model.UUID
	for _, h := range holdings {
		switch {
		case h.removed:
			hidden[h.id] = Removed
		case h.recipesRemoved:
			hidden[h.id] = Outdated
		default:
			targets = append(targets, h.targets()...)
		}
	}
	if len(targets) == 0 {
		return hidden, nil
	}
	removed, err := listRemoved(ctx, e.DB, targets)
	for _, h := range holdings {
		if !h.removed && slices.ContainsFunc(removed, h.has) {
			hidden[h.id] = Outdated
		}
	}
	return hidden, err
}

// Removed lists those of some documents that are removed. Unlike Hidden, it may be asked after reading, as a list of titles must.
func (e *Env) Removed(ctx context.Context, ids ...model.UUID) ([]model.UUID, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return listRemoved(ctx, e.DB, ids)
}

// holding is what an output has applied of a document, beside what has become of that.
type holding struct {
	id                      model.UUID
	version, latest         int64
	shows                   string
	removed, recipesRemoved bool
}

func (h holding) has(target model.UUID) bool { return strings.Contains(h.shows, string(target)) }

func (h holding) targets() (ids []model.UUID) {
	for id := range strings.FieldsSeq(h.shows) {
		ids = append(ids, model.UUID(id))
	}
	return ids
}

func (s *Set) hideWorker() queue.Worker {
	return queue.Worker{Kind: store.Hide, Slots: hidesAtOnce, Do: queue.Each(s.hide), LongestBackoff: time.Second}
}

// hide stays queued until no output can come to show the document through a dependant's earlier message.
func (s *Set) hide(ctx context.Context, job *queue.Job) error {
	if len(s.publicAppliers()) == 0 {
		return nil
	}
	rows, err := s.env.Store.Load(ctx, model.UUID(job.Key))
	if err != nil {
		return err
	}
	row := &rows[0]
	for _, a := range s.publicAppliers() {
		if err := a.hide(ctx, row, job.TransactionID); err != nil {
			return err
		}
	}
	if _, removed := rules.RemovedTarget(row.Memory); !removed {
		return nil
	}
	overdue := time.Since(job.Since) >= dependantsGrace
	showing, behind, err := s.hideDependants(ctx, row.UUID, job.TransactionID, overdue)
	switch {
	case err != nil:
		return err
	case showing && !overdue:
		job.Again(time.Now().Add(hideStep), queue.Normal)
	case behind: // Nothing shows it now, so nobody waits for this.
		job.Again(time.Now().Add(dependantsGrace), queue.Routine)
	}
	return nil
}

func (s *Set) publicAppliers() []*applier {
	return slices.DeleteFunc(slices.Clone(s.appliers), func(a *applier) bool { return !a.description.Public })
}

// hide applies a delete ahead of the document's own message, which has a later version.
func (a *applier) hide(ctx context.Context, row *store.Document, transactionID string) error {
	gone := !row.State.Out() || row.Takedown.Has(rules.RecipesOnly) && a.description.OnlyRecipes
	applied, _, err := lastApplied(a.db.Read(ctx), a.name, row.UUID)
	if err != nil || !gone || applied == 0 || applied >= row.Delivery.RemovedAt {
		return err
	}
	return a.applyDelete(ctx, row.UUID, row.Delivery.RemovedAt, transactionID, nil)
}

func (a *applier) applyDelete(ctx context.Context, id model.UUID, version int64, transactionID string, follow []queue.Job) error {
	message := &model.Message{UUID: id, Deleted: true, Version: version, Trigger: model.Trigger{Kind: model.TriggerWithdrawn}}
	message.Headers = model.Headers{{Name: model.HeaderRequestID, Value: transactionID}}
	change, err := a.Apply(ctx, message)
	if err != nil {
		return err
	}
	err = a.commit(ctx, message, "", func(tx sqldb.Querier) error {
		if change != nil {
			if err := change(tx); err != nil {
				return err
			}
		}
		return queue.AddIn(tx, follow...)
	})
	if errors.Is(err, errSuperseded) {
		return nil
	}
	return err
}

// hideDependants reports whether an output shows the target through a dependant, and with drop takes those out.
// behind is set where an output has yet to apply some dependant's messages.
func (s *Set) hideDependants(ctx context.Context, target model.UUID, transactionID string, drop bool) (showing, behind bool, err error) {
	for after := (store.Edge{Target: target}); ; {
		edges, err := s.env.Store.EdgesAfter(ctx, after, store.PageSize)
		if err != nil || len(edges) == 0 {
			return showing, behind, err
		}
		after = edges[len(edges)-1]
		ids := make([]model.UUID, len(edges))
		for i, edge := range edges {
			ids[i] = edge.Dependant
		}
		for _, a := range s.publicAppliers() {
			holdings, err := listHoldings(ctx, a.db, a.name, ids)
			if err != nil {
				return false, false, err
			}
			behind = behind || slices.ContainsFunc(holdings, holding.awaitsMessage)
			holdings = slices.DeleteFunc(holdings, func(h holding) bool { return !h.has(target) })
			showing = showing || len(holdings) > 0
			if showing && !drop {
				return true, behind, nil
			}
			if err := a.drop(ctx, holdings, transactionID); err != nil {
				return false, false, err
			}
		}
	}
}

// messageLife is how long a message may be on its way to an output, as far as a removal keeps watch.
const messageLife = 24 * time.Hour

func (h holding) awaitsMessage() bool {
	return h.version < h.latest && time.Since(time.UnixMicro(h.latest)) < messageLife
}

// drop takes the version after the applied one, which no message has. Where no later message is on its way, it asks for one.
func (a *applier) drop(ctx context.Context, holdings []holding, transactionID string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(hidesAtOnce)
	for _, h := range holdings {
		var follow []queue.Job
		if h.latest <= h.version {
			follow = append(follow, queue.Job{Kind: store.Resend, Key: string(h.id), TransactionID: transactionID})
		}
		group.Go(func() error { return a.applyDelete(ctx, h.id, h.version+1, transactionID, follow) })
	}
	return group.Wait()
}

// Removing names the outputs that a document's takedown has yet to reach.
func (s *Set) Removing(ctx context.Context, id model.UUID) (waiting []string, err error) {
	jobs, err := s.env.Queue.Of(ctx, string(id), 1, store.Hide)
	if err != nil {
		return nil, err
	}
	hiding := len(jobs) > 0 && jobs[0].Priority != queue.Routine
	for _, output := range s.chosen {
		d := output.Describe()
		if !d.Public {
			continue
		}
		holdings, err := listHoldings(ctx, s.env.DB, d.Name, []model.UUID{id})
		if err != nil {
			return nil, err
		}
		writing, err := s.env.Queue.AnyUrgent(ctx, d.RemovalKinds...)
		if err != nil {
			return nil, err
		}
		if hiding || writing || len(holdings) > 0 && holdings[0].recipesRemoved {
			waiting = append(waiting, "the "+d.Name+" output")
		}
	}
	purging, err := s.env.Queue.AnyUrgent(ctx, cdn.Kind)
	if purging {
		waiting = append(waiting, "the CDN")
	}
	return waiting, err
}
