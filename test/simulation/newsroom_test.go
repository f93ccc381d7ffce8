package simulation

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"post-publication-combiner/clients"
	"post-publication-combiner/internal/schemas"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/model"
)

// nature is what the filters make of a revision.
type nature string

const (
	ordinary nature = "ordinary"
	deleted  nature = "deleted"
	// restricted is skipped by both rules, and embargoed by the content rule alone.
	restricted nature = "restricted"
	embargoed  nature = "embargoed"
	// sensitive is restricted while the policy is strict.
	sensitive   nature = "sensitive"
	invalid     nature = "invalid"
	placeholder nature = "placeholder"
	// unlaunched is not public by its own word, and scheduled not until its time.
	unlaunched nature = "unlaunched"
	scheduled  nature = "scheduled"
)

type revision struct {
	id     model.UUID
	number int
	nature nature
	// made is when the store got it, and modified what its publisher's clock said, or "".
	made     time.Duration
	modified string
	targets  []model.UUID
	// release is when one that is scheduled goes public.
	release time.Time
}

func (r revision) time() model.Instant { return model.InstantOf(r.modified, time.Now()) }

// hold is the members, in the Guardian's format, that keep the revision from the public.
func (r revision) hold() string {
	switch r.nature {
	case unlaunched:
		return `"webTitle":"A","fields":{"isLive":false},`
	case scheduled:
		return fmt.Sprintf(`"webTitle":"A","fields":{"scheduledPublicationDate":%q},`, r.release.Format(time.RFC3339Nano))
	}
	return ""
}

func (r revision) json() []byte {
	kind, references := "Article", make([]string, len(r.targets))
	if r.nature == placeholder {
		kind = "Placeholder"
	}
	for i, target := range r.targets {
		references[i] = fmt.Sprintf(`{"uuid":%q,"fields":["number"],"follow":true}`, target)
	}
	return fmt.Appendf(nil, `{%s"uuid":%q,"type":%q,"lastModified":%q,"number":%d,"nature":%q,"deleted":%t,"dependencies":[%s]}`,
		r.hold(), r.id, kind, r.modified, r.number, r.nature, r.nature == deleted, strings.Join(references, ","))
}

// spell is a time in which upstream misbehaves, for one document or with id "" for all.
type spell struct {
	kind       spellKind
	id         model.UUID
	start, end time.Duration
}

type spellKind string

const (
	storeLags     spellKind = "the store lags"
	internalLags  spellKind = "internal content lags"
	storeFails    spellKind = "the store fails"
	internalFails spellKind = "internal content fails"
	outage        spellKind = "upstream is down"
	storeForgets  spellKind = "the store answers 404"
	noAnnotations spellKind = "internal content has no annotations"
	policySkips   spellKind = "the policy skips everything"
	policyAllows  spellKind = "the policy allows everything"
	typesMistyped spellKind = "the list of types is mistyped"
)

// newsroom has the truth, and stands in for upstream.
type newsroom struct {
	*world
	ids         []model.UUID
	revisions   map[model.UUID][]revision
	annotations map[model.UUID]int
	strict      bool
	spells      []spell
}

// at is a document's revision at a time. Its number is 0 before the first.
func (n *newsroom) at(id model.UUID, then time.Duration) (current revision) {
	for _, r := range n.revisions[id] {
		if r.made <= then {
			current = r
		}
	}
	return current
}

func (n *newsroom) under(kind spellKind, id model.UUID) (found spell, is bool) {
	for _, s := range n.spells {
		if s.kind == kind && (s.id == "" || s.id == id) && s.start <= n.elapsed() && n.elapsed() < s.end {
			return s, true
		}
	}
	return found, false
}

// types is the list of types as the replicas have it now.
func (n *newsroom) types() []string {
	if _, mistyped := n.under(typesMistyped, ""); mistyped {
		return []string{"Artcle"}
	}
	return []string{"Article"}
}

func (n *newsroom) applyTypes() {
	for _, r := range n.replicas {
		r.processor.Sources.Settings.Types = n.types()
	}
}

// served is what a service has, which stands still for as long as it lags.
func (n *newsroom) served(id model.UUID, lag spellKind) (r revision, exists bool) {
	r = n.at(id, n.elapsed())
	if s, lags := n.under(lag, id); lags {
		r = n.at(id, s.start)
	}
	return r, r.number != 0 && r.nature != deleted
}

var errAnswered500 = errors.New("answered 500")

// ask waits out an outage, as the clients do.
func (n *newsroom) ask(ctx context.Context, caller clients.Caller, what string, answer func() error) (err error) {
	for {
		var down spell
		var isDown bool
		failure := n.request(ctx, what, func() {
			down, isDown = n.under(outage, "")
			if !isDown {
				err = answer()
			}
		})
		switch {
		case failure != nil:
			return failure
		case !isDown:
			return err
		case caller.FailsFast:
			return clients.ErrDown
		}
		wait.Sleep(ctx, down.end-n.elapsed())
	}
}

func (n *newsroom) Stored(ctx context.Context, caller clients.Caller, id model.UUID) (document *model.Document, err error) {
	err = n.ask(ctx, caller, "store "+string(id), func() (err error) {
		if _, fails := n.under(storeFails, id); fails {
			return errAnswered500
		}
		r, exists := n.served(id, storeLags)
		if _, forgets := n.under(storeForgets, id); exists && !forgets {
			document, err = model.ParseDocument(r.json())
		}
		if n.traits.builtInStore && r.nature == deleted {
			document, err = model.ParseDocument(r.json())
		}
		n.note("    %s reads revision %d of %s, found %t", actorOf(ctx).name, r.number, short(id), document != nil)
		return err
	})
	return document, err
}

func (n *newsroom) Internal(ctx context.Context, caller clients.Caller, id model.UUID) (document *model.Document, err error) {
	err = n.ask(ctx, caller, "internal "+string(id), func() (err error) {
		if _, fails := n.under(internalFails, id); fails {
			return errAnswered500
		}
		r, exists := n.served(id, internalLags)
		if !exists {
			return nil
		}
		annotations := fmt.Sprintf(`[{"edit":%d}]`, n.annotations[id])
		if _, partial := n.under(noAnnotations, id); partial {
			annotations = "[]"
		}
		if n.traits.builtInStore {
			document, err = model.ParseDocument(fmt.Appendf(nil, `{"id":%q,"annotations":%s}`, id, annotations))
			return err
		}
		document, err = model.ParseDocument(fmt.Appendf(nil, `{%s"uuid":%q,"lastModified":%q,"number":%d,"nature":%q,"annotations":%s}`,
			r.hold(), id, r.modified, r.number, r.nature, annotations))
		return err
	})
	return document, err
}

func (n *newsroom) JudgeEvent(ctx context.Context, caller clients.Caller, body []byte) (clients.Decision, error) {
	return n.rule(ctx, caller, body, bytes.Contains(body, []byte(embargoed)))
}

func (n *newsroom) JudgeDocument(ctx context.Context, caller clients.Caller, document []byte) (clients.Decision, error) {
	return n.rule(ctx, caller, document, false)
}

func (n *newsroom) rule(ctx context.Context, caller clients.Caller, input []byte, skip bool) (decision clients.Decision, err error) {
	err = n.ask(ctx, caller, "policy "+string(input), func() error {
		_, skipsAll := n.under(policySkips, "")
		_, allowsAll := n.under(policyAllows, "")
		isRestricted := bytes.Contains(input, []byte(restricted)) || n.strict && bytes.Contains(input, []byte(sensitive))
		decision.Skip = !allowsAll && (skip || skipsAll || isRestricted)
		return nil
	})
	return decision, err
}

var backendSchemas = sync.OnceValue(func() schemas.Set {
	schema, _ := jsonschema.UnmarshalJSON(strings.NewReader(`{"properties":{"nature":{"not":{"const":"invalid"}}}}`))
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("mem:article", schema); err != nil {
		panic(err)
	}
	return schemas.Set{"article": compiler.MustCompile("mem:article")}
})
