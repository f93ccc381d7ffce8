package store

import (
	"context"
	"slices"
	"strings"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
)

// Document is one document's row. A document without a row loads with Revision 0.
type Document struct {
	UUID model.UUID
	// Revision is a token that every write replaces.
	Revision int64
	rules.Memory
	// HasEdges is set while the document may depend on other documents.
	HasEdges bool

	// mayBeHeld is set while the table of holds may have a row for the document.
	mayBeHeld   bool
	namesDigest model.Digest
	// history has the document's last few entries, and savedHistory has the entries that are in the database.
	history, savedHistory string
}

func (d *Document) scan(rows sqldb.Rows) error {
	var stated, marked int64
	var stored marks
	n, a, sent := &d.Newest, &d.Allowed, &d.Delivery
	err := rows.Scan((*string)(&d.UUID), &d.Revision, &stated, (*string)(&d.State), &d.Takedown,
		&sent.Version, &sent.CombinedVersion, &sent.RemovedAt, (*int64)(&sent.Sent),
		(*int64)(&n.Time), (*int64)(&n.Digest), &n.Presence, &n.Dispute, sqldb.Time(&n.BehindSince),
		&n.Announced, &n.ContentURI, &n.Packages,
		(*int64)(&a.Time), (*int64)(&a.Digest), &a.Origin, &a.ContentType, &a.ImpliedOrigin, &a.LastModified, &a.Title, &a.Type,
		sqldb.Time(&a.Published), sqldb.Time(&d.Checked), &d.HasEdges, (*int64)(&d.namesDigest), &d.history, (*int64)(&stored), &marked)
	if err != nil {
		return err
	}
	d.savedHistory = d.history
	if marked != sqldb.Millis(d.Checked) { // An earlier release has written the row since, and does not update the marks.
		stored = d.guessMarks(stored)
	}
	d.setMarks(stored)
	return nil
}

// values returns the arguments of insertDocument.
func (d *Document) values(revision int64, names model.Digest) []any {
	n, a, sent := &d.Newest, &d.Allowed, &d.Delivery
	return append(make([]any, 0, 31), string(d.UUID), revision, string(d.State), int64(d.Takedown),
		sent.Version, sent.CombinedVersion, sent.RemovedAt, int64(sent.Sent),
		int64(n.Time), int64(n.Digest), int64(n.Presence), int64(n.Dispute), sqldb.Millis(n.BehindSince),
		n.Announced, n.ContentURI, n.Packages,
		int64(a.Time), int64(a.Digest), a.Origin, a.ContentType, a.ImpliedOrigin, a.LastModified, a.Title, a.Type,
		sqldb.Millis(a.Published), sqldb.Millis(d.Checked), d.HasEdges, int64(names), d.history, int64(d.marks()))
}

// Load reads the rows of documents, in the order given.
func (s *Store) Load(ctx context.Context, ids ...model.UUID) ([]Document, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	var found []Document
	load := sqldb.Statement{Key: string(ids[0]), Query: loadDocuments + `= $1`, Merged: loadMerged, Args: []any{string(ids[0])}}
	if len(ids) > 1 {
		oneOf, list := sqldb.OneOf(s.db, 1, ids)
		load = sqldb.Statement{Key: string(ids[0]), Query: loadDocuments + oneOf, Args: []any{list}}
	}
	load.Read = func(rows sqldb.Rows) error {
		found = found[:0]
		for rows.Next() {
			found = append(found, Document{})
			if err := found[len(found)-1].scan(rows); err != nil {
				return err
			}
		}
		return nil
	}
	if err := s.db.Commit(ctx, load); err != nil {
		return nil, err
	}
	places := make(map[model.UUID]int, len(found))
	for i := range found {
		places[found[i].UUID] = i
	}
	documents := make([]Document, len(ids))
	for i, id := range ids {
		documents[i].UUID = id
		if place, has := places[id]; has {
			documents[i] = found[place]
		}
	}
	return documents, nil
}

// FollowUps is the work that a write of a document's row brings with it.
type FollowUps struct {
	// Jobs have the document as their key, unless they come with a Settlement.
	Jobs []queue.Job
	// IfDependedOn is queued only where the document has dependants.
	IfDependedOn []queue.Job
	// UnconfirmedAt is when a write to the combined topic was found to have no known outcome, or zero.
	UnconfirmedAt time.Time
	// Hold is a change of the document that waits for the brake. Where Hold is nil, EndsHold deletes any hold that the document has.
	Hold     *Hold
	EndsHold bool
}

// Save writes the row and queues what follows, unless the row has changed since it was loaded.
// Then it does neither, and reports false.
func (s *Store) Save(ctx context.Context, d *Document, follow FollowUps) (saved bool, err error) {
	return s.save(ctx, d, sqldb.Token(), follow, nil)
}

func (s *Store) save(ctx context.Context, d *Document, revision int64, follow FollowUps, more []sqldb.Statement) (saved bool, err error) {
	id, names := string(d.UUID), d.namesDigest
	if d.Allowed.Names != nil {
		names = digestOfNames(d.Allowed.Names)
	}
	holding := d.holdStatements(revision, follow)
	d.mayBeHeld = follow.Hold != nil || d.mayBeHeld && !follow.EndsHold
	write := sqldb.Statement{Key: id, Query: insertDocument, Merged: insertMerged, Args: d.values(revision, names), Changed: new(int64)}
	if d.Revision != 0 {
		write.Query, write.Merged = updateDocument, updateMerged
		write.Args = append(write.Args, d.Revision)
	}
	statements := d.indexHistory([]sqldb.Statement{write}, revision)
	if names != d.namesDigest {
		statements = append(statements, d.renaming(revision)...)
	}
	statements = append(statements, ifStillAt.Add(revision, follow.Jobs...)...)
	if err := s.db.Commit(ctx, slices.Concat(statements, holding, follow.conditional(id), more)...); err != nil || *write.Changed == 0 {
		return false, err
	}
	d.Revision, d.savedHistory = revision, d.history
	d.namesDigest, d.Allowed.Names = names, nil
	return true, nil
}

// conditional returns the statements that do no harm where the row's write fails, and so need not depend on it.
func (f FollowUps) conditional(id string) (statements []sqldb.Statement) {
	statements = ifDependedOn.Add(0, f.IfDependedOn...)
	if f.UnconfirmedAt.IsZero() {
		return statements
	}
	statements = append(statements, sqldb.Statement{Key: id, Query: addUnconfirmed, Args: []any{id, sqldb.Millis(f.UnconfirmedAt)}})
	return append(statements, queue.Add(queue.Job{Kind: WatchLateWrites, Key: Singleton})...)
}

func digestOfNames(names []string) model.Digest {
	if len(names) == 0 {
		return 0
	}
	return model.DigestOf([]byte(strings.Join(names, "\n")))
}

func (d *Document) renaming(revision int64) (statements []sqldb.Statement) {
	id := string(d.UUID)
	if d.namesDigest != 0 {
		statements = append(statements, sqldb.Statement{Key: id, Query: keepFormerNames, Args: []any{id, revision}},
			sqldb.Statement{Key: id, Query: deleteNames, Args: []any{id, revision}})
	}
	for _, name := range d.Allowed.Names {
		statements = append(statements, sqldb.Statement{Key: id, Query: addName, Merged: addNameMerged, Args: []any{id, revision, name}})
	}
	return statements
}

// Settlement is what is stored after a document's Save, once Kafka has answered for its messages.
type Settlement struct {
	FollowUps
	// Record stores Delivery.Sent and HasEdges again, unless another writer has begun a later message.
	Record bool
	// If ReplaceEdges is set, Edges replace all of the document's edges, unless another writer has begun a later message.
	ReplaceEdges bool
	Edges        []Edge
	// IfOvertaken is queued where another writer has begun a later message for the combined topic.
	IfOvertaken *queue.Job
}

// Settle commits a settlement. It first tries the usual case, in which the document has no dependants and no other writer,
// since that case needs neither of the conditional jobs.
func (s *Store) Settle(ctx context.Context, d *Document, settlement Settlement) error {
	if settlement.Record {
		usual := settlement
		usual.IfDependedOn, usual.IfOvertaken = nil, nil
		recorded, err := s.settle(ctx, d, usual, sqldb.Statement{Query: settleAlone, Merged: settleAloneMerged})
		if recorded || err != nil {
			return err
		}
	}
	_, err := s.settle(ctx, d, settlement, sqldb.Statement{Query: settleDocument})
	return err
}

// settle commits a settlement, and reports whether the row was written. record is the statement that writes the row, without its arguments.
func (s *Store) settle(ctx context.Context, d *Document, settlement Settlement, record sqldb.Statement) (recorded bool, err error) {
	var statements []sqldb.Statement
	// The new revision makes any look that is adding edges just now start again, since its edges may be deleted here.
	id, revision := string(d.UUID), sqldb.Token()
	record.Changed = new(int64)
	if settlement.Record {
		record.Key = id
		record.Args = []any{id, revision, d.Delivery.Version, int64(d.Delivery.Sent), d.HasEdges}
		statements = append(statements, record)
	}
	if settlement.ReplaceEdges {
		statements = append(statements, replaceEdges(id, revision, settlement.Edges)...)
	}
	if settlement.IfOvertaken != nil {
		statements = append(statements, ifOvertaken.Add(d.Delivery.CombinedVersion, *settlement.IfOvertaken)...)
	}
	statements = append(statements, queue.Add(settlement.Jobs...)...)
	if err := s.db.Commit(ctx, append(statements, settlement.conditional(id)...)...); err != nil {
		return false, err
	}
	return *record.Changed > 0, nil
}

// NoteLag stores only Newest.BehindSince. It keeps the row's revision, since the document itself has not changed.
func (s *Store) NoteLag(ctx context.Context, d *Document) error {
	return s.exec(ctx, string(d.UUID), noteLag, string(d.UUID), d.Revision, sqldb.Millis(d.Newest.BehindSince))
}

// Removals returns Delivery.RemovedAt for each of the documents from which something has ever been removed.
func (s *Store) Removals(ctx context.Context, ids []model.UUID) (map[model.UUID]int64, error) {
	type removal struct {
		id model.UUID
		at int64
	}
	oneOf, arg := sqldb.OneOf(s.db, 1, ids)
	found, err := list(ctx, s, func(r *removal) []any { return []any{&r.id, &r.at} }, listRemovals+oneOf, arg)
	removals := make(map[model.UUID]int64, len(found))
	for _, r := range found {
		removals[r.id] = r.at
	}
	return removals, err
}

// PageSize is how many rows bulk work should touch at a time, so that live events wait only milliseconds behind it.
const PageSize = 250

// DocumentsAfter pages through the documents that have a row.
func (s *Store) DocumentsAfter(ctx context.Context, after model.UUID) ([]model.UUID, error) {
	return sqldb.All(s.db.Read(ctx), sqldb.Column[model.UUID], documentsAfter, after, PageSize)
}

// CountDocuments counts the documents that have a row.
func (s *Store) CountDocuments(ctx context.Context) (count int, err error) {
	_, err = s.db.Read(ctx).Row(countDocuments).Scan(&count)
	return count, err
}
