package fronts

import (
	"context"
	"errors"
	"slices"
	"time"

	"post-publication-combiner/model"
	"post-publication-combiner/outputs/output"
	"post-publication-combiner/outputs/search"
)

// Between a removal and the next pressing, a front may show a removed story, or a removed picture on a live story's card.
// The picture is all that a card takes from a story's targets. So such a front is corrected from the index, which costs far less
// than pressing it.

// renewalTimeout is how long corrections wait for the index to drop what has been removed. It is within databaseTimeout.
const renewalTimeout = 500 * time.Millisecond

// correction is what a story's cards may show now.
type correction struct {
	gone  bool
	image string
}

// corrections has an entry for each story that was asked about.
type corrections map[model.UUID]correction

// isRemoving reports whether some removal has yet to reach the index, or to queue the fronts that show it.
// Each of these jobs adds the next before it ends.
func (o *Output) isRemoving(ctx context.Context) (bool, error) {
	removing, err := o.env.IsRemoving(ctx, search.Name)
	if removing || err != nil {
		return removing, err
	}
	return o.env.Queue.AnyUrgent(ctx, search.ChangeKind)
}

// correctionsFor returns what the cards of some stories may show now. A story gets no picture if the index cannot drop one
// of its removed targets in time.
func (o *Output) correctionsFor(ctx context.Context, ids []model.UUID) (corrections, error) {
	renewing, cancel := context.WithTimeout(ctx, renewalTimeout)
	defer cancel()
	hidden, err := o.env.Hidden(renewing, search.Name, ids...)
	isLate := errors.Is(renewing.Err(), context.DeadlineExceeded) && err != nil
	if err != nil && !isLate {
		return nil, err
	}
	indexed, err := o.index.Stories(ctx, ids)
	if err != nil {
		return nil, err
	}
	removed, err := o.env.Removed(ctx, ids...)
	if err != nil {
		return nil, err
	}
	all := make(corrections, len(indexed))
	for id, story := range indexed {
		switch {
		case story.Absence != "" || hidden[id] == output.Removed || slices.Contains(removed, id):
			all[id] = correction{gone: true}
		case isLate || hidden[id] == output.Outdated:
			all[id] = correction{}
		default:
			all[id] = correction{image: story.Image}
		}
	}
	return all, nil
}

// correct takes removed stories off the front, and gives the other cards their stories' current pictures. It returns the
// stories whose cards it has changed.
func (f *pressedFront) correct(all corrections) (changed []model.UUID) {
	var corrected func([]card) []card
	corrected = func(cards []card) []card {
		kept := cards[:0]
		for _, c := range cards {
			now, known := all[c.UUID]
			showsOwnImage := c.Card.Image != "" && !c.Card.ImageReplaced
			if now.gone {
				changed = append(changed, c.UUID)
				continue
			}
			if known && showsOwnImage && c.Card.Image != now.image {
				c.Card.Image = now.image
				changed = append(changed, c.UUID)
			}
			c.SupportingContent = corrected(c.SupportingContent)
			kept = append(kept, c)
		}
		return kept
	}
	for i := range f.Collections {
		c := &f.Collections[i]
		c.Curated, c.Backfill, c.Treats = corrected(c.Curated), corrected(c.Backfill), corrected(c.Treats)
	}
	return changed
}
