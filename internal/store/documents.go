package store

import (
	"context"
	"strings"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

// Document is one document's row. A document that has none loads with revision 0.
type Document struct {
	UUID model.UUID
	// Revision is a token that every write replaces.
	Revision int64
	// Version is that of the last message on either topic, and CombinedVersion that on the combined topic.
	Version, CombinedVersion int64
	model.Memory

	// Content is the digest of the content as last read.
	Content model.Digest
	// Sent is the digest of the last message, once the combined topic is known to end with it; else 0.
	Sent model.Digest
	// Public is set while consumers may hold its content.
	Public bool
	// Unannounced is set between finding the content changed and queueing the fan-out.
	Unannounced bool
	HasEdges    bool
	// Takedown is changed by SetTakedown alone.
	Takedown Scope
	// Origin and ContentType are the headers of the last content event.
	Origin, ContentType string

	namesDigest model.Digest
	names       []string // Not nil where Save has to store them.
	history     string
}

const documentColumns = `version, combined_version, newest_time, payload_digest, contested, presence, delete_claimed, last_modified, lag_since,
	content_digest, sent_digest, public, unannounced, has_edges, origin, content_type, names_digest, history`

const (
	loadDocument   = `SELECT revision, takedown, ` + documentColumns + ` FROM documents WHERE uuid = $1`
	documentValues = `$3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20`
	insertDocument = `INSERT INTO documents (uuid, revision, ` + documentColumns + `) VALUES ($1, $2, ` + documentValues + `) ON CONFLICT (uuid) DO NOTHING`
	updateDocument = `UPDATE documents SET revision = $2, (` + documentColumns + `) = (` + documentValues + `) WHERE uuid = $1 AND revision = $21`
	// stillAt makes a sqldb.Statement count only where the write of document $1 to revision $2 went through.
	stillAt = `EXISTS (SELECT 1 FROM documents WHERE uuid = $1 AND revision = $2)`
)

func (d *Document) load() sqldb.Statement {
	return sqldb.Statement{Key: string(d.UUID), Query: loadDocument, Args: []any{string(d.UUID)}, Read: d.scan}
}

func (d *Document) scan(rows sqldb.Rows) error {
	if !rows.Next() {
		return nil
	}
	return rows.Scan(&d.Revision, &d.Takedown, &d.Version, &d.CombinedVersion, &d.Time, &d.Payload, &d.Contested, &d.Presence, &d.DeleteClaimed,
		&d.LastModified, &d.LagSince, &d.Content, &d.Sent, &d.Public, &d.Unannounced, &d.HasEdges, &d.Origin, &d.ContentType, &d.namesDigest, &d.history)
}

// Load reads the rows of documents, in the order given.
func (db *Store) Load(ctx context.Context, ids ...model.UUID) ([]Document, error) {
	documents, statements := make([]Document, len(ids)), make([]sqldb.Statement, len(ids))
	for i, id := range ids {
		documents[i].UUID = id
		statements[i] = documents[i].load()
	}
	if err := db.Commit(ctx, statements...); err != nil {
		return nil, err
	}
	return documents, nil
}

// SetNames replaces the names that Resolve finds the document by, at the next Save.
func (d *Document) SetNames(names []string) {
	var digest model.Digest
	if len(names) > 0 {
		digest = model.DigestOf([]byte(strings.Join(names, "\n")))
	}
	if digest != d.namesDigest {
		d.namesDigest, d.names = digest, append([]string{}, names...)
	}
}

// Save writes the row and queues the document's own work with it, unless the row has changed since it was loaded.
// Then it does neither, and reports false.
func (db *Store) Save(ctx context.Context, d *Document, queue ...Work) (saved bool, err error) {
	id, revision, changed := string(d.UUID), sqldb.Token(), new(int64)
	write := sqldb.Statement{Key: id, Query: insertDocument, Changed: changed, Args: append(make([]any, 0, 21),
		id, revision, d.Version, d.CombinedVersion, int64(d.Time), int64(d.Payload), d.Contested, int64(d.Presence), d.DeleteClaimed, d.LastModified, d.LagSince,
		int64(d.Content), int64(d.Sent), d.Public, d.Unannounced, d.HasEdges, d.Origin, d.ContentType, int64(d.namesDigest), d.history)}
	if d.Revision != 0 {
		write.Query, write.Args = updateDocument, append(write.Args, d.Revision)
	}
	statements := []sqldb.Statement{write}
	if d.names != nil && d.Revision != 0 {
		statements = append(statements, sqldb.Statement{Key: id, Query: `DELETE FROM names WHERE uuid = $1 AND ` + stillAt, Args: []any{id, revision}})
	}
	for _, name := range d.names {
		statements = append(statements, sqldb.Statement{Key: id, Args: []any{id, revision, name},
			Query: `INSERT INTO names (uuid, name) SELECT $1, $3 WHERE ` + stillAt + ` ON CONFLICT DO NOTHING`})
	}
	for _, work := range queue {
		statements = append(statements, work.queue(queueIfStillAt, revision))
	}
	if err := db.Commit(ctx, statements...); err != nil || *changed == 0 {
		return false, err
	}
	d.Revision, d.names = revision, nil
	return true, nil
}

// Settlement is what follows a document's Save, once its message, if it has one, is acknowledged.
type Settlement struct {
	// Record stores Sent, Public, Unannounced and HasEdges again, unless the row has been written meanwhile.
	Record bool
	// Edges, with ReplaceEdges, become the document's only ones, on the same condition.
	ReplaceEdges bool
	Edges        []Edge
	// IfDependedOn is queued where the document has dependants.
	IfDependedOn []Work
	// IfOvertaken is queued where another writer has begun a later message for the combined topic.
	IfOvertaken *Work
	Queue       []Work
}

// Settle commits a settlement.
func (db *Store) Settle(ctx context.Context, d *Document, s Settlement) error {
	var statements []sqldb.Statement
	id, revision, recorded := string(d.UUID), sqldb.Token(), new(int64)
	if s.Record {
		// The new revision makes anyone who is adding edges just now start again, since theirs may be deleted here.
		statements = append(statements, sqldb.Statement{Key: id, Changed: recorded, Args: []any{id, revision, d.Revision, int64(d.Sent), d.Public, d.Unannounced, d.HasEdges},
			Query: `UPDATE documents SET revision = $2, sent_digest = $4, public = $5, unannounced = $6, has_edges = $7 WHERE uuid = $1 AND revision = $3`})
	}
	if s.ReplaceEdges {
		statements = append(statements, replaceEdges(id, revision, s.Edges)...)
	}
	for _, work := range s.IfDependedOn {
		queue := work.queue(queueIfDependedOn, 0)
		queue.OnlyIf = dependedOn
		statements = append(statements, queue)
	}
	if s.IfOvertaken != nil {
		queue := s.IfOvertaken.queue(queueIfOvertaken, d.CombinedVersion)
		queue.Unless = recorded
		statements = append(statements, queue)
	}
	for _, work := range s.Queue {
		statements = append(statements, work.queue(queueAlways, 0))
	}
	return db.Commit(ctx, statements...)
}

// SetLagSince stores only that, and not as a change: it is bookkeeping about the document store.
func (db *Store) SetLagSince(ctx context.Context, d *Document) error {
	return db.Commit(ctx, sqldb.Statement{Key: string(d.UUID), Args: []any{string(d.UUID), d.Revision, d.LagSince},
		Query: `UPDATE documents SET lag_since = $3 WHERE uuid = $1 AND revision = $2`})
}
