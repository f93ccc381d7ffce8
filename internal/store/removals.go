package store

import (
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
)

// Removed says what has been removed of a document. It is zero for a document of which nothing ever was.
type Removed struct {
	// At is the version of the last removal. Whatever was derived from an earlier message may show something that has been removed.
	At int64

	state    rules.State
	takedown rules.Scope
}

// Whole reports whether consumers may have nothing of the document now.
func (r Removed) Whole() bool {
	_, hidden := r.AsTarget()
	return hidden || r.state != rules.Unknown && !r.state.Out()
}

// Withdrawn reports whether the document has been removed by anyone but its publisher.
func (r Removed) Withdrawn() bool {
	target, _ := r.AsTarget()
	return r.Whole() && !target.Deleted
}

// Recipes reports whether the document's recipes are taken down.
func (r Removed) Recipes() bool { return r.takedown.Has(rules.RecipesOnly) }

// Undone reports whether something was removed, and may be shown again.
func (r Removed) Undone() bool { return r.At != 0 && !r.Whole() && !r.Recipes() }

// AsTarget reports whether dependants must hide the document, and returns the status that they then give it.
func (r Removed) AsTarget() (target model.Target, hidden bool) {
	return rules.RemovedTarget(rules.Memory{State: r.state, Takedown: r.takedown})
}

// RemovedOf returns an entry for each document among ids of which anything has ever been removed.
func (s *Store) RemovedOf(q sqldb.Querier, ids []model.UUID) (map[model.UUID]Removed, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	var id model.UUID
	var r Removed
	removed := map[model.UUID]Removed{}
	oneOf, list := sqldb.OneOf(s.db, 1, ids)
	columns := []any{&id, &r.At, &r.state, &r.takedown}
	return removed, q.Each(columns, func() { removed[id] = r }, listRemoved+oneOf, list)
}

// Sent is the version of a document's last message, or 0, and the state in which that message left the document.
type Sent struct {
	UUID    model.UUID
	Version int64
	State   rules.State
}

// SentAfter lists a page of the documents, in the order of their UUIDs.
func (s *Store) SentAfter(q sqldb.Querier, after model.UUID, limit int) ([]Sent, error) {
	return sqldb.All(q, func(sent *Sent) []any { return []any{&sent.UUID, &sent.Version, &sent.State} }, listSentAfter, string(after), limit)
}

// LastVersions returns the version of the last message of each document among ids that has had a message.
func (s *Store) LastVersions(q sqldb.Querier, ids []model.UUID) (map[model.UUID]int64, error) {
	var id model.UUID
	var version int64
	versions := map[model.UUID]int64{}
	oneOf, list := sqldb.OneOf(s.db, 1, ids)
	return versions, q.Each([]any{&id, &version}, func() { versions[id] = version }, listVersions+oneOf, list)
}
