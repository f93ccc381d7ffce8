package ops

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
)

const (
	// logTimeout is how long a takedown waits for its topic, before it is answered as stored but not confirmed.
	logTimeout     = 5 * time.Second
	maxReasonBytes = 1000
)

// TakedownRequest makes a takedown, or with Undo ends it.
type TakedownRequest struct {
	// Name is what the operator calls the document, and By is the name of the operator's API key.
	Name, By, Reason string
	Scope            rules.Scope
	Undo             bool
	TransactionID    string
}

// Takedown makes or ends a takedown. The change takes effect once the database has it, and the call succeeds once
// the takedowns' topic has it too.
func (o *Ops) Takedown(ctx context.Context, request TakedownRequest) error {
	request.Reason = strings.TrimSpace(request.Reason)
	if len(request.Reason) > maxReasonBytes {
		return web.Errorf(http.StatusBadRequest, "the reason is longer than %d bytes", maxReasonBytes)
	}
	id, err := o.ResolveOne(ctx, request.Name)
	if err != nil {
		return err
	}
	history, err := o.Store.TakedownHistory(ctx, id)
	if err != nil {
		return err
	}
	history = slices.DeleteFunc(history, func(entry store.TakedownEntry) bool { return entry.Scope != request.Scope })
	entries := request.entries(id, history, time.Now().UTC().Truncate(time.Millisecond))
	for _, entry := range entries {
		if err := o.Store.RecordTakedown(ctx, entry, request.TransactionID); err != nil {
			return o.takedownNotStored(ctx, entry, err)
		}
	}
	if len(entries) == 0 { // An earlier undo may have been stored, but not confirmed.
		entries = history[:min(len(history), 1)]
	}
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	if err := o.Recovery.Takedowns.Publish(ctx, entries...); err != nil {
		return web.Errorf(http.StatusServiceUnavailable,
			"the change is stored and takes effect, but is not confirmed until Kafka has it too, which the service keeps trying: %v", err)
	}
	return nil
}

// takedownNotStored returns the error for a change that the database has refused. It first tries to write a new takedown to the takedowns'
// topic, from which the database gets it later.
func (o *Ops) takedownNotStored(ctx context.Context, entry store.TakedownEntry, cause error) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	next := "try again once that is mended"
	if entry.InForce() && o.Recovery.Takedowns.Check(ctx) == nil && o.Recovery.Takedowns.Publish(ctx, entry) == nil {
		next = "Kafka has it, so it takes effect by itself once that is mended"
	}
	return web.Errorf(http.StatusServiceUnavailable,
		"the change has not taken effect, since the database cannot store it (%v); %s", cause, next)
}

// entries returns the entries that the request adds to a scope's history, or changes in it.
func (r TakedownRequest) entries(id model.UUID, history []store.TakedownEntry, now time.Time) (entries []store.TakedownEntry) {
	at := now
	for _, entry := range history {
		if !entry.At.Before(at) { // An entry's time is part of its key, so a new entry must be later than all others.
			at = entry.At.Add(time.Millisecond)
		}
		if entry.InForce() && r.Undo {
			entry.UndoneBy, entry.UndoneAt = r.By, now
			entries = append(entries, entry)
		} else if entry.InForce() && (r.Reason == "" || r.Reason == entry.Reason) {
			return []store.TakedownEntry{entry}
		}
	}
	if r.Undo {
		return entries
	}
	return []store.TakedownEntry{{UUID: id, Scope: r.Scope, Name: r.Name, By: r.By, At: at, Reason: r.Reason}}
}

// Removal is the progress of a document's takedowns.
type Removal struct {
	UUID model.UUID `json:"uuid"`
	// State is the document's state.
	State string `json:"state"`
	// InForce is set where there is a takedown, and nothing is left in Waiting.
	InForce bool `json:"inForce"`
	// Waiting names what a takedown, or its end, has yet to reach.
	Waiting []string `json:"waiting"`
	// History has the newest first.
	History []store.TakedownEntry `json:"history"`
}

// Removal returns the progress of a document's takedowns. It reads the steps in the order in which they run, so work that
// moves on meanwhile is still seen.
func (o *Ops) Removal(ctx context.Context, id model.UUID) (removal Removal, err error) {
	removal = Removal{UUID: id, Waiting: []string{}}
	removal.History, err = o.Store.TakedownHistory(ctx, id)
	if err != nil {
		return removal, err
	}
	jobs, err := o.Store.Of(ctx, string(id), ListLimit, store.Takedown, store.Amend, store.Removal)
	if err != nil {
		return removal, err
	}
	for _, job := range jobs {
		if job.Kind == store.Removal {
			removal.Waiting = append(removal.Waiting, "the search for its dependants")
		} else {
			removal.Waiting = append(removal.Waiting, "its message on the combined topic")
		}
	}
	dependants, err := o.Store.Retracting(ctx, id)
	if err != nil {
		return removal, err
	}
	if dependants > 0 {
		removal.Waiting = append(removal.Waiting, fmt.Sprintf("the messages of %d of its dependants", dependants))
	}
	rows, err := o.Store.Load(ctx, id)
	if err != nil {
		return removal, err
	}
	removal.State, _ = rows[0].Describe()
	if rows[0].Takedown == 0 {
		return removal, nil
	}
	outputs, err := o.Outputs.Removing(ctx)
	removal.Waiting = append(removal.Waiting, outputs...)
	removal.InForce = len(removal.Waiting) == 0
	return removal, err
}

// Takedowns is the history of takedowns. Each list has the newest first.
type Takedowns struct {
	InForce []store.TakedownEntry `json:"takedowns"`
	Undone  []store.TakedownEntry `json:"undone"`
}

// Takedowns lists every takedown that was ever made.
func (o *Ops) Takedowns(ctx context.Context) (all Takedowns, err error) {
	history, err := o.Store.TakedownHistory(ctx, "")
	for _, entry := range history {
		if entry.InForce() {
			all.InForce = append(all.InForce, entry)
		} else {
			all.Undone = append(all.Undone, entry)
		}
	}
	return all, err
}
