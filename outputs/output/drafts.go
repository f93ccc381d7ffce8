package output

import (
	"context"

	"post-publication-combiner/clients"
	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/model"
)

// Drafts is a source of revisions that are not public yet.
type Drafts interface {
	// Get returns a document's draft, or nil where it has none.
	Get(ctx context.Context, caller clients.Caller, id model.UUID) (*model.Document, error)
}

// firstDraft is a Drafts that asks its sources in turn, and gives the first draft that it finds.
type firstDraft []Drafts

func (sources firstDraft) Get(ctx context.Context, caller clients.Caller, id model.UUID) (*model.Document, error) {
	for _, source := range sources {
		if source == nil {
			continue
		}
		if draft, err := source.Get(ctx, caller, id); draft != nil || err != nil {
			return draft, err
		}
	}
	return nil, nil
}

// Inspector is an output that can say what it could not show of a message, without storing anything.
type Inspector interface {
	// Inspect lists the problems of a message, which may be a draft's. It may grow the lease.
	Inspect(ctx context.Context, message *model.Message, memory *budget.Lease) []string
}

// Inspector returns the first chosen output that is an Inspector, or nil.
func (s *Set) Inspector() Inspector {
	for _, output := range s.chosen {
		if inspector, ok := output.(Inspector); ok {
			return inspector
		}
	}
	return nil
}

// DraftKinds lists the chosen outputs' Description.DraftKind.
func (s *Set) DraftKinds() (kinds []queue.Kind) {
	for _, output := range s.chosen {
		if kind := output.Describe().DraftKind; kind != "" {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}
