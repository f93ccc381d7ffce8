package processor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"post-publication-combiner/clients"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
)

// errLagging means that the document store's answer is behind what events have said.
var errLagging = errors.New("the document store is behind the document's newest event")

// state is a document as it is now, and whether it may be shown.
type state struct {
	content, internal *model.Document
	// known is set where content is the document's current one, or it is known to have none.
	known bool
	// reason is empty where the content, or the annotations alone, may be sent.
	reason Reason
	detail string
	// withdrawn is set where the document exists, but no revision of it may stay public.
	withdrawn bool
	// unseen is set where an event was filtered out before anything was learned about its document.
	unseen  bool
	guessed bool
}

func (s state) because(reason Reason, format string, args ...any) state {
	s.reason, s.detail = reason, fmt.Sprintf(format, args...)
	return s
}

func (s state) deleted() state {
	s.known = true
	return s.because(ReasonDeleted, "the document is deleted")
}

// stuck reports whether consumers keep the document's last message, although that may not be current.
func (s state) stuck() bool { return s.reason != "" && s.reason != ReasonDeleted && !s.withdrawn }

// digest changes when dependants may have to be sent again.
func (s state) digest() model.Digest {
	if s.withdrawn {
		return 0
	}
	return s.content.Digest()
}

// observe remembers a content event in its document's row, and reports whether its payload can be trusted.
func observe(row *store.Document, event *model.Event, now time.Time) (trusted bool) {
	if at := event.Time(now); at == 0 || at >= row.Time {
		row.Origin, row.ContentType = event.Headers.Get(model.HeaderOrigin), event.Headers.Get(model.HeaderContentType)
	}
	if trusted = row.Observe(event, now); trusted && !event.IsDelete() {
		row.SetNames(event.Payload.Names(event.UUID))
	}
	return trusted
}

// readState finds the document's state, and brings the row's memory up to date with it.
func (p *Processor) readState(ctx context.Context, t *task, row *store.Document) (state, error) {
	event, isNew := t.contentEvent(), row.Blank()
	trusted := event != nil && observe(row, event, time.Now())
	if t.event != nil && event == nil {
		origin := t.event.Headers.Get(model.HeaderOrigin)
		if !slices.ContainsFunc(p.config.Origins, func(accepted string) bool { return strings.Contains(origin, accepted) }) {
			return state{}.because(ReasonOrigin, "annotations from %q are not accepted", origin), nil
		}
	}
	if deleting := trusted && event.IsDelete(); row.Takedown&store.WholeDocument != 0 && !deleting {
		return state{known: true, withdrawn: true}.because(ReasonTakedown, "the document is taken down"), nil
	}
	if t.kind == store.Takedown { // Its end has queued work of its own, which may wait for upstream as this must not.
		return state{}.because(ReasonUnchanged, "the takedown has ended already"), nil
	}
	if err := p.awaitConfirmed(ctx); err != nil {
		return state{}, err
	}

	// An event that could not be ordered leaves only the document store to go by, and that may be behind unnoticed.
	unordered := (event != nil || t.kind == store.Recheck || t.kind == store.Review) && (row.Contested || row.DeleteClaimed && row.Presence != model.Deleted)
	var s state
	var err error
	if event == nil {
		s, err = p.readUpstream(ctx, t, row, nil)
	} else {
		s, err = p.readEvent(ctx, t, row, trusted, isNew)
	}
	if err == nil && s.reason == "" {
		if failure := p.validate(s.content); failure != nil {
			s = s.because(ReasonSchema, "the content fails the %s schema: %v", s.content.Type(), failure)
		}
	}
	s.guessed = s.guessed || unordered || s.reason == "" && model.InternalLags(s.content, s.internal, time.Now())
	return s, err
}

func (p *Processor) validate(content *model.Document) error {
	if content == nil {
		return nil
	}
	return p.schemas.Validate(content.Type(), content.Raw)
}

func (p *Processor) accepts(content *model.Document) bool {
	return content == nil || slices.Contains(p.config.ContentTypes, content.Type())
}

func (s state) refusingType(content *model.Document) state {
	return s.because(ReasonType, "the type %q is not accepted", content.Type())
}

func (s state) skippedBy(decision clients.Decision) state {
	return s.because(ReasonPolicy, "the policy skips it: %s", strings.Join(decision.Reasons, "; "))
}

func (p *Processor) readEvent(ctx context.Context, t *task, row *store.Document, trusted, isNew bool) (state, error) {
	event := t.event
	if !event.IsDelete() && !p.accepts(event.Payload) {
		return state{unseen: true}.refusingType(event.Payload), nil
	}
	var internal *fetch
	if trusted && !event.IsDelete() {
		internal = p.fetchInternal(ctx, t)
		defer internal.abandon()
	}
	decision, err := p.upstream.Policy.JudgeEvent(ctx, t.caller, event.Body)
	switch {
	case err != nil:
		return state{}, err
	case decision.Skip:
		return state{unseen: true}.skippedBy(decision), nil
	case !trusted && isNew && event.Time(time.Now()) == 0 && !event.IsDelete():
		return p.readUpstream(ctx, t, row, event.Payload)
	case !trusted:
		return p.readUpstream(ctx, t, row, nil)
	case event.IsDelete():
		return state{}.deleted(), nil
	}
	s := state{content: event.Payload, known: true}
	s.internal, err = internal.wait()
	return s, err
}

// readUpstream takes the document store's word. fallback stands in where that has never heard of the document.
func (p *Processor) readUpstream(ctx context.Context, t *task, row *store.Document, fallback *model.Document) (s state, err error) {
	internal := p.fetchInternal(ctx, t)
	defer internal.abandon()
	var collection bool
	if s.content, collection, err = p.readContent(ctx, t.caller, t.id); err != nil {
		return s, err
	}
	if s.guessed, err = p.judgeFreshness(ctx, row, s.content); err != nil {
		return s, err
	} else if !s.guessed {
		row.Accept(s.content, time.Now())
	}
	if s.known = true; s.content == nil && fallback != nil {
		s.content = fallback
	}
	if s.content == nil && t.contentEvent() != nil && (row.Presence == model.Deleted || t.event.IsDelete()) {
		return s.deleted(), nil
	}
	if s.content != nil {
		row.SetNames(s.content.Names(t.id))
		// The policy is asked while internal content is still on its way.
		if s, err = p.judge(ctx, t, row, s, s.content); err != nil || s.reason != "" || collection {
			return s, err
		}
	}
	if s.internal, err = internal.wait(); err != nil || s.content != nil {
		return s, err
	}
	switch {
	case row.Presence == model.Deleted:
		return s.deleted(), nil
	case !s.internal.HasAnnotations():
		return s.because(ReasonNothing, "there is neither content nor an annotation"), nil
	}
	return p.judge(ctx, t, row, s, s.internal)
}

// judge applies the filters to a document that was read from upstream.
func (p *Processor) judge(ctx context.Context, t *task, row *store.Document, s state, subject *model.Document) (state, error) {
	if !p.accepts(s.content) {
		if s = s.refusingType(s.content); !row.Public { // Otherwise the policy may still withdraw an earlier revision.
			return s, nil
		}
	}
	decision, err := p.upstream.Policy.JudgeDocument(ctx, t.caller, subject.Raw)
	if decision.Skip {
		// No event announces that a policy has changed its mind, so a withdrawal is rechecked.
		s.withdrawn, s.guessed = true, s.guessed || row.Version != 0
		s = s.skippedBy(decision)
	}
	return s, err
}

// judgeFreshness fails with errLagging while the store's answer is behind the row, and calls it a guess once that has
// lasted too long, or where there is no telling.
func (p *Processor) judgeFreshness(ctx context.Context, row *store.Document, stored *model.Document) (guessed bool, err error) {
	now := time.Now()
	switch {
	case !row.Disagrees(stored, now):
		return row.CannotPlace(stored, now), nil
	case row.OutOfPatience(now):
		return true, nil
	case row.LagSince == 0:
		row.NoteLag(now)
		err = p.db.SetLagSince(ctx, row)
	}
	return false, errors.Join(errLagging, err)
}

// readContent gives the document store's document, else its collection, else nil.
func (p *Processor) readContent(ctx context.Context, caller clients.Caller, id model.UUID) (content *model.Document, collection bool, err error) {
	if content, err = p.upstream.Store.Get(ctx, caller, id); content != nil || err != nil {
		return content, false, err
	}
	if content, err = p.upstream.Collections.Get(ctx, caller, id); content == nil || err != nil {
		return nil, false, err
	}
	return content.AsCollection(), true, nil
}

// fetch is a read of internal content that runs beside its task.
type fetch struct {
	cancel   context.CancelFunc
	done     chan struct{}
	document *model.Document
	err      error
}

func (p *Processor) fetchInternal(ctx context.Context, t *task) *fetch {
	ctx, cancel := context.WithCancel(ctx)
	f := &fetch{cancel: cancel, done: make(chan struct{})}
	read := func() {
		defer close(f.done)
		f.document, f.err = p.upstream.Internal.Get(ctx, t.caller, t.id)
	}
	if t.trigger.Kind == model.TriggerForce { // A request may outlast Run, and with it the workers.
		go read()
	} else {
		p.workers.Go(read)
	}
	return f
}

func (f *fetch) wait() (*model.Document, error) {
	<-f.done
	return f.document, f.err
}

func (f *fetch) abandon() {
	f.cancel()
	<-f.done
}
