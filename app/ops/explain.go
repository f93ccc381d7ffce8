package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"post-publication-combiner/clients"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/output"
	"post-publication-combiner/processor/intake"
	"post-publication-combiner/processor/rules"
)

// Explanation answers "why is this document not there?".
type Explanation struct {
	UUID model.UUID `json:"uuid"`
	// State is a state from rules.Memory.Describe. For a document that has not been processed yet, it may also be "waiting", "dead letter"
	// or, while Kafka is unreachable, "unknown".
	State   string   `json:"state"`
	Summary string   `json:"summary"`
	Title   string   `json:"title,omitempty"`
	Names   []string `json:"names"`
	// Version is the version of the document's last message, or 0.
	Version      int64     `json:"version"`
	LastModified time.Time `json:"lastModified,omitzero"`
	Checked      time.Time `json:"checked,omitzero"`
	// Verdict is what the rules would decide now. It is set only on request, since it costs upstream requests.
	Verdict *Verdict `json:"verdict,omitempty"`
	// Events has the newest first.
	Events []store.Entry `json:"events"`
	// Waiting lists the events that are still in Kafka, and DeadLetters the events that could not be parsed.
	Waiting      []intake.Waiting      `json:"waiting"`
	DeadLetters  []store.LetterNote    `json:"deadLetters"`
	Dependencies store.Neighbours      `json:"dependencies"`
	Dependants   store.Neighbours      `json:"dependants"`
	Pending      []Work                `json:"pending"`
	Takedowns    []store.TakedownEntry `json:"takedowns"`
	Outputs      []output.State        `json:"outputs"`
	// Titles has the titles of the document's dependencies and dependants.
	Titles TitleMap `json:"titles"`
}

// Verdict is a decision of the rules.
type Verdict struct {
	Verdict rules.Verdict `json:"verdict"`
	Detail  string        `json:"detail,omitempty"`
	// Differs is set if the document's last message does not match the verdict.
	Differs bool `json:"differs"`
}

// String describes the verdict to an operator.
func (v Verdict) String() string {
	text := string(v.Verdict)
	if v.Detail != "" {
		text += ": " + v.Detail
	}
	if v.Differs {
		text += "; its last message does not show that yet"
	}
	return text
}

// Explain says what has become of a document, from the database. It also searches Kafka if the database does not know the document. With
// thorough set, it always searches Kafka, and asks upstream for a current verdict.
func (o *Ops) Explain(ctx context.Context, id model.UUID, thorough bool) (*Explanation, error) {
	rows, err := o.Store.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	row := &rows[0]
	e := &Explanation{UUID: id, Title: row.Allowed.Title, Version: row.Delivery.Version, Checked: row.Checked}
	if row.Newest.Time != 0 {
		e.LastModified = time.UnixMicro(int64(row.Newest.Time)).UTC()
	}
	var failures [9]error
	var hold *store.Hold
	e.Events, failures[0] = row.History()
	e.Names, failures[1] = o.Store.Names(ctx, id)
	e.Dependencies, failures[2] = o.Store.Targets(ctx, id, ListLimit)
	e.Dependants, failures[3] = o.Store.Dependants(ctx, id, ListLimit)
	e.Pending, failures[4] = workOf(o.Store.Of(ctx, string(id), ListLimit, append([]queue.Kind{store.Timed}, store.Pending...)...))
	hold, failures[5] = o.Store.HoldOf(ctx, id)
	e.Takedowns, failures[6] = o.Store.Takedowns(ctx, id)
	e.Outputs, failures[7] = o.Outputs.Explain(ctx, id)
	e.Titles, failures[8] = o.TitleMap(ctx, slices.Concat(e.Dependencies.UUIDs, e.Dependants.UUIDs))
	if err := errors.Join(failures[:]...); err != nil {
		return nil, err
	}
	slices.Reverse(e.Events)
	e.State, e.Summary = row.Describe()
	e.explainLastLook(row, hold)
	o.explainDelay(e)

	var asking sync.WaitGroup
	if thorough {
		asking.Go(func() { e.Verdict = o.verdict(ctx, id) })
	}
	if thorough || row.Revision == 0 {
		o.explainKafka(ctx, e, row)
	}
	o.explainStored(ctx, e)
	asking.Wait()
	return e, nil
}

// explainLastLook adds the most telling fact to the summary: a hold, a failing job, or why the last event was not sent.
func (e *Explanation) explainLastLook(row *store.Document, hold *store.Hold) {
	failing := slices.IndexFunc(e.Pending, func(w Work) bool { return w.Error != "" })
	switch {
	case hold != nil:
		e.Summary += " " + describeHold(hold)
		e.Pending = append(e.Pending, holdAsWork(hold))
	case failing >= 0:
		e.Summary += fmt.Sprintf(" Work is waiting to be tried again (%s): %s.", e.Pending[failing].Kind, e.Pending[failing].Error)
		if row.State == rules.Unknown {
			e.State = "waiting"
		}
	case len(e.Events) == 0 || row.State == rules.TakenDown:
	case !row.State.Out() && e.removal().FoundBy != "":
		e.Summary += fmt.Sprintf(" It was removed after %s found that %s.", e.removal().FoundBy, e.removal().Reason)
	case e.Events[0].Reason != "" && row.State != rules.Deleted:
		e.Summary += fmt.Sprintf(" At its last event, %s.", e.Events[0].Reason)
	}
}

// explainDelay names the failing health check, as during an outage, if the document has pending work that has not itself failed.
func (o *Ops) explainDelay(e *Explanation) {
	if slices.ContainsFunc(e.Pending, func(w Work) bool { return w.Error != "" }) {
		return
	}
	isAwaited := func(w Work) bool { return !store.IsPrecaution(w.Kind) && w.Kind != store.Timed }
	if !slices.ContainsFunc(e.Pending, isAwaited) {
		return
	}
	if check := o.failingCheck(); check != "" {
		e.Summary += fmt.Sprintf(" Its next message has to wait: %s.", check)
	}
}

// removal returns the oldest removal that was sent after the last message with content, or the zero Entry.
func (e *Explanation) removal() (first store.Entry) {
	for _, entry := range e.Events {
		if entry.Version != 0 && entry.Reason == "" {
			break
		}
		if entry.Version != 0 {
			first = entry
		}
	}
	return first
}

func (o *Ops) verdict(ctx context.Context, id model.UUID) *Verdict {
	ctx, cancel := context.WithTimeout(ctx, PartTimeout)
	defer cancel()
	d, err := o.Processor.Preview(ctx, id, nil, clients.Caller{TransactionID: model.NewTransactionID(), FailsFast: true})
	if err != nil {
		return &Verdict{Verdict: rules.Wait, Detail: "upstream has not answered within " + PartTimeout.String()}
	}
	return &Verdict{d.Verdict, d.Detail, d.Message != nil}
}

// explainKafka looks for events that the database knows nothing of.
func (o *Ops) explainKafka(ctx context.Context, e *Explanation, row *store.Document) {
	bounded, cancel := context.WithTimeout(ctx, PartTimeout)
	defer cancel()
	var lettersErr, waitingErr error
	e.DeadLetters, lettersErr = o.Intake.LettersAbout(bounded, append([]string{string(e.UUID)}, e.Names...), ListLimit)
	e.DeadLetters = slices.DeleteFunc(e.DeadLetters, func(letter store.LetterNote) bool {
		isAnothers := letter.UUID != "" && letter.UUID != e.UUID
		return isAnothers || !letter.Replayed.IsZero()
	})
	e.Waiting, waitingErr = o.Intake.Waiting(bounded, e.UUID, ListLimit)
	e.Waiting = slices.DeleteFunc(e.Waiting, func(event intake.Waiting) bool {
		return slices.ContainsFunc(e.Events, func(entry store.Entry) bool { return entry.TransactionID == event.TransactionID })
	})
	unread := len(e.DeadLetters) > 0 && e.DeadLetters[0].Time.After(row.Checked)
	if row.Revision == 0 && (unread || len(e.Waiting) > 0) {
		e.State, e.Summary = "waiting", "No event about it has been combined yet."
		if len(e.Waiting) == 0 {
			e.State = "dead letter"
		}
	}
	if unread {
		e.Summary += fmt.Sprintf(" An event about it is a dead letter: %s.", e.DeadLetters[0].Reason)
	}
	unsearched := o.whyUnsearched(ctx, cmp.Or(waitingErr, lettersErr))
	switch {
	case len(e.Waiting) > 0:
		why := cmp.Or(o.whyEventsWait(ctx), "other events are ahead of it")
		e.Summary += fmt.Sprintf(" An event about it waits in the topic %s: %s.", e.Waiting[0].Topic, why)
	case unsearched != "" && row.Revision == 0 && !unread:
		e.State = "unknown"
		e.Summary = fmt.Sprintf("No event about it has been combined. One may be waiting in Kafka, which could not be searched: %s.",
			unsearched)
	case unsearched != "":
		e.Summary += fmt.Sprintf(" An event may be waiting in Kafka, which could not be searched to its end: %s.", unsearched)
	}
}

// whyEventsWait returns what keeps intake from reading events, or "".
func (o *Ops) whyEventsWait(ctx context.Context) string {
	if since, err := o.Store.PausedSince(ctx); err == nil && !since.IsZero() {
		return "intake has been paused since " + since.Format(time.RFC3339)
	}
	return o.failingCheck()
}

// failingCheck describes the first health check that holds up the service, or is "".
func (o *Ops) failingCheck() string {
	for _, check := range o.Health.Report().Checks {
		if !check.OK && !check.Advisory && check.ID != "lag" {
			return fmt.Sprintf("the check %q fails (%s)", check.Name, check.CheckOutput)
		}
	}
	return ""
}

// LastMessage returns a document's last message, or nil if the topics hold none.
func (o *Ops) LastMessage(ctx context.Context, id model.UUID) (*model.Message, error) {
	rows, err := o.Store.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	return o.Processor.LastMessage(ctx, &rows[0])
}
