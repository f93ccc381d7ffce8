package content

import (
	"context"
	"slices"
	"strings"

	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
)

// Find lists the documents that have one of some spellings as an edition's path or, failing that, as another name. Earlier spellings take
// precedence. Find knows a document from the moment that it is stored. If a redirect or a gone item shares its path with another document's
// waiting edition, the wanted edition decides between the two.
func (s *Store) Find(ctx context.Context, spellings []string, wanted Edition) ([]model.UUID, error) {
	for _, list := range []listOfHolders{listHolders, listNamed} {
		holders, err := list(s.db, s.db.Read(ctx), spellings)
		if err != nil {
			return nil, err
		}
		for _, spelling := range spellings {
			if ids := chooseHolders(holders, spelling, wanted == AnyEdition || wanted == LiveEdition); len(ids) > 0 {
				return ids, nil
			}
		}
	}
	return nil, nil
}

func chooseHolders(holders []holder, name string, prefersLive bool) []model.UUID {
	var preferred, others []model.UUID
	for _, h := range holders {
		switch {
		case h.name != name:
		case h.isLive == prefersLive:
			preferred = append(preferred, h.id)
		default:
			others = append(others, h.id)
		}
	}
	if len(preferred) == 0 {
		preferred = others
	}
	slices.Sort(preferred)
	return slices.Compact(preferred)
}

// findSent lists the store's documents whose last message had a name. It covers the documents for which the store keeps no names: deleted
// documents, regained documents, and documents that an earlier release wrote.
func (s *Store) findSent(ctx context.Context, name string) (ids []model.UUID, err error) {
	claims, err := store.New(s.db, s.queue).Claims(ctx, name)
	if err != nil {
		return nil, err
	}
	for _, claim := range claims[0] {
		d, err := s.read(ctx, claim.UUID)
		if err != nil {
			return nil, err
		}
		// The store knows every present path itself, so a message that says otherwise is out of date.
		hasMoved := claim.Former || strings.HasPrefix(name, "/") && d.exists()
		if !hasMoved && claim.Deleted == claims[0][0].Deleted && d.isKnown() {
			ids = append(ids, claim.UUID)
		}
	}
	return ids, nil
}

// WaitingNames finds, for each of some names, the documents whose draft or scheduled edition has it.
func (s *Store) WaitingNames(ctx context.Context, names []string) (map[string][]model.UUID, error) {
	found := map[string][]model.UUID{}
	for _, list := range []listOfHolders{listHolders, listNamed} {
		holders, err := list(s.db, s.db.Read(ctx), names)
		if err != nil {
			return nil, err
		}
		for _, h := range holders {
			if !h.isLive && !slices.Contains(found[h.name], h.id) {
				found[h.name] = append(found[h.name], h.id)
			}
		}
	}
	return found, nil
}
