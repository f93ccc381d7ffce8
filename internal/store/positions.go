package store

import (
	"context"
	"maps"
	"slices"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/stream"
)

// Positions returns a group's stored offsets in a topic, by partition. With SetPositions, it implements stream.OffsetStore.
func (s *Store) Positions(ctx context.Context, group, topic string) (map[int]stream.Position, error) {
	type row struct {
		partition int
		stream.Position
	}
	rows, err := sqldb.All(s.db.Read(ctx), func(r *row) []any {
		return []any{&r.partition, &r.Offset, &r.TopicID}
	}, listPositions, group, topic)
	positions := make(map[int]stream.Position, len(rows))
	for _, r := range rows {
		positions[r.partition] = r.Position
	}
	return positions, err
}

// SetPositions stores a group's offsets, and reports whether it stored them all. It skips a partition whose stored offset is below the
// offset in from, which shows that the database has been rewound.
func (s *Store) SetPositions(ctx context.Context, group, topic string, from, to map[int]stream.Position) (stored bool, err error) {
	var statements []sqldb.Statement
	for _, partition := range slices.Sorted(maps.Keys(to)) {
		args := []any{group, topic, partition, to[partition].Offset, to[partition].TopicID}
		statement := sqldb.Statement{Key: group, Query: setPosition, Args: args, Changed: new(int64)}
		if before, known := from[partition]; known {
			statement.Query, statement.Args = advancePosition, append(statement.Args, before.Offset)
		}
		statements = append(statements, statement)
	}
	if err := s.db.CommitOnce(ctx, statements...); err != nil {
		return false, err
	}
	return !slices.ContainsFunc(statements, func(statement sqldb.Statement) bool { return *statement.Changed == 0 }), nil
}
