package store

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

// ErrUnknownName means that no document goes by a name. A route that returns it answers 404.
var ErrUnknownName error = unknownName{}

type unknownName struct{}

func (unknownName) Error() string   { return "no document has this name" }
func (unknownName) StatusCode() int { return http.StatusNotFound }

// Claim is a document that goes, or once went, by a name.
type Claim struct {
	UUID model.UUID
	// Former is set if the document has other names now, and Deleted if its publisher has deleted it.
	Former, Deleted bool

	name string
}

// Resolve finds the document that a name means. A UUID, or /content/<uuid>, stands for itself, known or not.
// Of several documents with one name, it takes the first of Claims.
func (s *Store) Resolve(ctx context.Context, name string) (model.UUID, error) {
	ids, err := s.ResolveAll(ctx, []string{name})
	if err != nil {
		return "", err
	}
	if ids[0] == "" {
		return "", fmt.Errorf("%w: %.200q", ErrUnknownName, name)
	}
	return ids[0], nil
}

// ResolveAll is Resolve for many names in one query. An unknown name gives "".
func (s *Store) ResolveAll(ctx context.Context, names []string) ([]model.UUID, error) {
	claims, err := s.Claims(ctx, names...)
	ids := make([]model.UUID, len(names))
	for i, claimants := range claims {
		if len(claimants) > 0 {
			ids[i] = claimants[0].UUID
		}
	}
	return ids, err
}

// Claims lists the documents that each name may mean, under the most literal spelling of the name that any document has. Present names come
// before former names, live documents before deleted ones, and then the most recently modified first.
func (s *Store) Claims(ctx context.Context, names ...string) ([][]Claim, error) {
	claims, spellings := make([][]Claim, len(names)), make([][]string, len(names))
	for i, name := range names {
		id, isUUID := model.ParseUUID(strings.TrimPrefix(strings.Trim(name, "/ "), "content/"))
		if !isUUID {
			id, _ = model.TrailingUUID(name)
			spellings[i] = model.Spellings(sqldb.CleanText(name))
		}
		if id != "" {
			claims[i] = []Claim{{UUID: id}}
		}
	}
	byName, err := s.claimsByName(ctx, slices.Concat(spellings...))
	for i := range names {
		for _, spelling := range slices.Backward(spellings[i]) {
			found := byName[spelling]
			hasPresentClaim := len(claims[i]) > 0 && !claims[i][0].Former
			if len(found) > 0 && (!found[0].Former || !hasPresentClaim) {
				claims[i] = found
			}
		}
	}
	return claims, err
}

func (s *Store) claimsByName(ctx context.Context, names []string) (map[string][]Claim, error) {
	if len(names) == 0 {
		return nil, nil
	}
	oneOf, arg := sqldb.OneOf(s.db, 1, names)
	all, err := sqldb.All(s.db.Read(ctx), func(c *Claim) []any {
		return []any{&c.name, &c.UUID, &c.Former, &c.Deleted}
	}, listClaims(oneOf), arg)
	byName := map[string][]Claim{}
	for _, claim := range all {
		if !slices.ContainsFunc(byName[claim.name], func(other Claim) bool { return other.UUID == claim.UUID }) {
			byName[claim.name] = append(byName[claim.name], claim)
		}
	}
	if err != nil || s.UnsentNames == nil {
		return byName, err
	}
	unsent, err := s.UnsentNames(ctx, names)
	for name, ids := range unsent {
		for _, id := range ids {
			byName[name] = withPresentClaim(byName[name], id)
		}
	}
	return byName, err
}

// withPresentClaim adds a document after the live documents that have the name now, unless it is one of them.
func withPresentClaim(claims []Claim, id model.UUID) []Claim {
	isPast := func(claim Claim) bool { return claim.Former || claim.Deleted }
	claims = slices.DeleteFunc(claims, func(claim Claim) bool { return claim.UUID == id && isPast(claim) })
	if slices.ContainsFunc(claims, func(claim Claim) bool { return claim.UUID == id }) {
		return claims
	}
	at := slices.IndexFunc(claims, isPast)
	if at < 0 {
		at = len(claims)
	}
	return slices.Insert(claims, at, Claim{UUID: id})
}

// Names lists a document's present names.
func (s *Store) Names(ctx context.Context, id model.UUID) ([]string, error) {
	return sqldb.All(s.db.Read(ctx), sqldb.Column[string], listNames, id)
}
