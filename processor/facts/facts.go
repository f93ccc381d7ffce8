// Package facts finds out from upstream what the rules ask about one document.
package facts

import (
	"context"
	"strings"

	"post-publication-combiner/clients"
	"post-publication-combiner/internal/schemas"
	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/processor/rules"
)

// Documents is where documents are read from. Each method returns nil for a document that is not there.
type Documents interface {
	Stored(ctx context.Context, caller clients.Caller, id model.UUID) (*model.Document, error)
	Internal(ctx context.Context, caller clients.Caller, id model.UUID) (*model.Document, error)
}

// Policy has the content rule and the metadata rule.
type Policy interface {
	JudgeEvent(ctx context.Context, caller clients.Caller, body []byte) (clients.Decision, error)
	JudgeDocument(ctx context.Context, caller clients.Caller, document []byte) (clients.Decision, error)
}

// Sources is everything that the rules can ask, with the settings that say which sources are in use.
type Sources struct {
	Settings  rules.Settings
	Documents Documents
	Policy    Policy
	Schemas   schemas.Set
}

// Gatherer collects the answers about one document. Call Close when no more are needed.
type Gatherer struct {
	rules.Upstream
	sources *Sources
	id      model.UUID
	caller  clients.Caller

	// internal delivers the internal content that is being read ahead. abandon cancels that read.
	internal chan rules.Answer[*model.Document]
	abandon  context.CancelFunc
}

// About returns a gatherer for one document. It asks nothing yet.
func (s *Sources) About(id model.UUID, caller clients.Caller) *Gatherer {
	return &Gatherer{sources: s, id: id, caller: caller}
}

// Find asks for the fact that the rules need, and notes the answer or the failure in Upstream.
func (g *Gatherer) Find(ctx context.Context, need rules.Need) {
	if need.InternalNext && !g.Internal.Known && g.internal == nil {
		g.readAhead(ctx)
	}
	switch {
	case need.Fact == rules.StoredContent:
		g.Stored = rules.Answered(g.sources.Documents.Stored(ctx, g.caller, g.id))
	case need.Fact == rules.FilterRuling:
		g.Rule(need.Question, rules.Answered(g.ask(ctx, need.Question)))
	case g.internal != nil:
		g.Internal = <-g.internal
	default:
		g.Internal = rules.Answered(g.sources.Documents.Internal(ctx, g.caller, g.id))
	}
}

func (g *Gatherer) readAhead(ctx context.Context) {
	ctx, g.abandon = context.WithCancel(ctx)
	g.internal = make(chan rules.Answer[*model.Document], 1)
	go func() { g.internal <- rules.Answered(g.sources.Documents.Internal(ctx, g.caller, g.id)) }()
}

// Close cancels a read ahead whose answer was never needed, and waits for it to end.
func (g *Gatherer) Close() {
	if g.internal == nil {
		return
	}
	g.abandon()
	if !g.Internal.Known {
		<-g.internal
	}
	g.internal = nil
}

func (g *Gatherer) ask(ctx context.Context, q rules.Question) (rules.Ruling, error) {
	if q.Filter == rules.Schema {
		if complaint := g.sources.Schemas.Validate(story.SchemaName(q.Subject), q.Input()); complaint != nil {
			return rules.Ruling{Refused: true, Why: complaint.Error()}, nil //nolint:nilerr // A complaint is the answer.
		}
		return rules.Ruling{}, nil
	}
	judge := g.sources.Policy.JudgeDocument
	if q.Filter == rules.ContentRule {
		judge = g.sources.Policy.JudgeEvent
	}
	decision, err := judge(ctx, g.caller, q.Input())
	return rules.Ruling{Refused: decision.Skip, Why: strings.Join(decision.Reasons, "; ")}, err
}
