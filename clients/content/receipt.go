package content

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/model/submission"
)

// Receipt lists a request's documents, in the order sent.
type Receipt struct {
	Documents []Placed `json:"documents"`
	// ETag is the written document's ETag if the request had just one document, and otherwise "".
	ETag string `json:"-"`
}

// Placed is a document as a receipt or a list shows it.
type Placed struct {
	UUID model.UUID `json:"uuid"`
	Summary
	// Waiting has the document's other editions that are not public yet.
	Waiting []Summary `json:"waiting,omitempty"`
	// Notes say why a write was ignored, or what else it has changed.
	Notes []string `json:"notes,omitempty"`
	// Problems say what the document's page could not show.
	Problems []string `json:"problems,omitempty"`
}

// Summary describes one edition. A delete has no path.
type Summary struct {
	Path      string    `json:"path"`
	Title     string    `json:"title"`
	State     State     `json:"state"`
	PublishAt time.Time `json:"publishAt,omitzero"`
}

// Status is the state in words, with the time of a schedule.
func (s Summary) Status() string {
	if s.State == Scheduled {
		return "scheduled for " + s.PublishAt.Format(time.RFC3339)
	}
	return string(s.State)
}

// Summary describes the revision without its body.
func (r Revision) Summary() Summary { return Summary{r.Path, r.Title, r.State, r.PublishAt} }

// placed describes a revision of the document, with the editions that wait beside it.
func (d *document) placed(r Revision) Placed {
	placed := Placed{UUID: d.id, Summary: r.Summary()}
	for _, other := range d.editions() {
		if other.waits() && other.State != r.State {
			placed.Waiting = append(placed.Waiting, other.Summary())
		}
	}
	return placed
}

func (p *plan) receipt() Receipt {
	receipt := Receipt{Documents: make([]Placed, len(p.entries))}
	for i, e := range p.entries {
		result := p.outcomes[i]
		placed := p.documents[e.UUID].placed(e.Revision)
		placed.State, placed.Notes = result.state, result.notes
		if result.state == e.State {
			placed.Problems = e.problems
		}
		receipt.Documents[i] = placed
	}
	if len(p.entries) != 1 {
		return receipt
	}
	for _, edition := range p.documents[p.entries[0].UUID].editions() {
		if edition.isSameWrite(p.entries[0].Revision) {
			receipt.ETag = edition.ETag()
		}
	}
	return receipt
}

// A request's receipts wait in memory until it ends, so each has only a few short problems.
const maxProblems, maxProblemRunes = 5, 200

// problemsOf returns the problems that a document's page would have if none of its dependencies were published.
func (s *Store) problemsOf(ctx context.Context, id model.UUID, document *model.Document) []string {
	if s.Inspect == nil {
		return nil
	}
	memory := s.budget.Lease(budget.Output)
	defer memory.Release()
	return s.Inspect(ctx, submission.MessageOf(id, document), memory)
}

// trimProblems drops the problems that only name an embedded document which is live, or which the request publishes.
func (w *write) trimProblems(ctx context.Context) error {
	entries := w.entries
	missing := map[model.UUID]bool{}
	for _, e := range entries {
		for _, problem := range e.problems {
			if id := story.MissingEmbed(problem); id != "" && w.livePaths[id] == "" {
				missing[id] = true
			}
		}
	}
	for page := range slices.Chunk(slices.Collect(maps.Keys(missing)), store.PageSize) {
		live, err := listLiveAmong(w.store.db, w.store.db.Read(ctx), page)
		if err != nil {
			return unavailable(err)
		}
		for _, id := range live {
			delete(missing, id)
		}
	}
	for i := range entries {
		entries[i].problems = slices.DeleteFunc(entries[i].problems, func(problem string) bool {
			return story.MissingEmbed(problem) != "" && !missing[story.MissingEmbed(problem)]
		})
	}
	return nil
}

// shortened limits the number and the length of problems. It keeps every missing embed, at the end, since trimProblems may drop those.
func shortened(problems []string) (kept []string) {
	var embeds []string
	for _, problem := range problems {
		if story.MissingEmbed(problem) != "" {
			embeds = append(embeds, problem)
		} else if len(kept) < maxProblems {
			kept = append(kept, fmt.Sprintf("%.*s", maxProblemRunes, problem))
		}
	}
	return append(kept, embeds...)
}
