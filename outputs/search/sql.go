package search

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

// Rivals lists the indexed documents that claim a path of a document in ids, and whose URL may therefore have changed.
func (x *Index) Rivals(ctx context.Context, ids []model.UUID) ([]model.UUID, error) {
	oneOf, list := sqldb.OneOf(x.db, 1, ids)
	return sqldb.All(x.db.Read(ctx), sqldb.Column[model.UUID], `SELECT DISTINCT rival.uuid FROM names own CROSS JOIN names rival
		WHERE own.name >= '/' AND own.name < '0' AND rival.name = own.name AND rival.uuid <> own.uuid
		AND (SELECT position FROM search_documents WHERE uuid = rival.uuid) IS NOT NULL AND own.uuid `+oneOf, list)
}

// loadDetails has an entry for each of some documents that is still in the index.
func loadDetails(ctx context.Context, db *sqldb.DB, ids []model.UUID) (map[model.UUID]details, error) {
	oneOf, list := sqldb.OneOf(db, 1, ids)
	found := make(map[model.UUID]details, len(ids))
	var id model.UUID
	var row details
	var encoded string
	keep := func() {
		row.image = strings.Clone(gjson.Get(encoded, "image").Str)
		found[id] = row
	}
	err := db.Read(ctx).Each([]any{&id, &encoded, &row.topics, &row.text}, keep, `SELECT uuid, story, coalesce(topics, ''), text
		FROM search_documents LEFT JOIN search_texts USING (uuid) WHERE position IS NOT NULL AND uuid `+oneOf, list)
	return found, err
}

// loadStories loads the stories that have one of some values in a column, which is uuid or position.
func loadStories[T ~string | ~int64](ctx context.Context, db *sqldb.DB, column string, values []T) ([]Story, error) {
	if len(values) == 0 {
		return nil, nil
	}
	oneOf, list := sqldb.OneOf(db, 1, values)
	stories := make([]Story, 0, len(values))
	var story Story
	err := db.Read(ctx).Each([]any{storyIn{&story}, &story.position}, func() {
		stories = append(stories, story)
		story = Story{}
	}, `SELECT story, coalesce(position, 0) FROM search_documents WHERE `+column+` `+oneOf, list)
	if err != nil {
		return nil, err
	}
	return stories, markSharedPaths(ctx, db, stories)
}

// markSharedPaths sets sharesPath on the stories whose path another indexed document claims. It first counts each path's claims in the
// index of names alone, since nearly every path has only one.
func markSharedPaths(ctx context.Context, db *sqldb.DB, stories []Story) error {
	paths := make([]string, len(stories))
	for i := range stories {
		paths[i] = stories[i].BasePath
	}
	oneOf, list := sqldb.OneOf(db, 1, paths)
	var path string
	var claimant model.UUID
	return db.Read(ctx).Each([]any{&path, &claimant}, func() {
		for i := range stories {
			if stories[i].BasePath == path && stories[i].UUID != claimant {
				stories[i].sharesPath = true
			}
		}
	}, `SELECT name, uuid FROM names claim WHERE name IN (SELECT name FROM names WHERE name `+oneOf+` GROUP BY name HAVING count(*) > 1)
		AND (SELECT position FROM search_documents WHERE uuid = claim.uuid) IS NOT NULL`, list)
}

// storyIn scans the story column.
type storyIn struct{ into *Story }

func (s storyIn) Scan(value any) error {
	text, _ := value.(string)
	return json.Unmarshal([]byte(text), s.into)
}

// storedEntry is a document's position and digest. The digest is 0 if the index has never had the document, and the position is 0 if it
// is absent.
type storedEntry struct{ position, digest int64 }

const selectEntry = `SELECT uuid, coalesce(position, 0), digest FROM search_documents WHERE uuid = `

var selectEntries = sqldb.Merge(selectEntry+`ANY($keys)`, "")

func readingEntry(id model.UUID, into *storedEntry) sqldb.Statement {
	read := func(rows sqldb.Rows) error {
		*into = storedEntry{}
		if !rows.Next() {
			return nil
		}
		return rows.Scan(new(string), &into.position, &into.digest)
	}
	return sqldb.Statement{Query: selectEntry + `$1`, Merged: selectEntries, Args: []any{string(id)}, Read: read}
}

// deleteEntry deletes a document's rows, but not its indexed terms. On PostgreSQL, foreign keys delete the text and the sequence.
func (x *Index) deleteEntry(tx sqldb.Querier, id model.UUID, position int64) error {
	if err := tx.SendOne(`DELETE FROM search_staged WHERE position = $1`, position); err != nil {
		return err
	}
	if err := tx.SendOne(`DELETE FROM search_documents WHERE uuid = $1`, string(id)); err != nil || x.db.Postgres() {
		return err
	}
	if err := tx.SendOne(`DELETE FROM search_texts WHERE uuid = $1`, string(id)); err != nil {
		return err
	}
	return tx.SendOne(`DELETE FROM search_sequences WHERE position = $1`, position)
}

// insertingDocument returns the statement that stores an entry's row, unless its position is taken. An absent entry takes no position.
func insertingDocument(e *entry, inserted *int64) sqldb.Statement {
	millis := func(kind dateKind) sql.Null[int64] {
		return sql.Null[int64]{V: e.date(kind).UnixMilli(), Valid: !e.date(kind).IsZero()}
	}
	return sqldb.Statement{
		Query: `INSERT INTO search_documents (uuid, position, digest, story, modified, first_published, newspaper_edition, utc_offset)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (position) DO NOTHING`,
		Args: []any{
			string(e.UUID), sql.Null[int64]{V: e.position, Valid: e.Absence == ""}, e.digest, e.encoded,
			millis(lastModified), millis(firstPublication), millis(newspaperEdition), offsetOf(e.Published),
		},
		Changed: inserted,
	}
}

// insertTexts stores what an entry has for excerpts and for phrases.
func insertTexts(tx sqldb.Querier, e *entry) error {
	if err := tx.SendOne(`INSERT INTO search_texts (uuid, topics, text) VALUES ($1, $2, $3)`, string(e.UUID), e.topics, e.text); err != nil {
		return err
	}
	return tx.SendOne(`INSERT INTO search_sequences (position, words) VALUES ($1, $2)`, e.position, e.sequence)
}

func deleteTerms(tx sqldb.Querier, position int64) error {
	return tx.SendOne(`DELETE FROM search_terms WHERE rowid = $1`, position)
}

func (x *Index) insertTerms(tx sqldb.Querier, position int64, terms string) error {
	return tx.SendOne(`INSERT INTO search_terms (rowid, terms) VALUES ($1, `+x.engine.terms+`)`, position, terms)
}

// stagedTerms is a row of search_staged.
type stagedTerms struct {
	position int64
	id       model.UUID
	replaces bool
	terms    string
}

func stage(tx sqldb.Querier, s stagedTerms) error {
	return tx.SendOne(`INSERT INTO search_staged (position, uuid, replaces, terms) VALUES ($1, $2, $3, $4)`,
		s.position, string(s.id), s.replaces, s.terms)
}

func countStaged(q sqldb.Querier) (count int, err error) {
	_, err = q.Row(`SELECT count(*) FROM search_staged`).Scan(&count)
	return count, err
}

// nextBatch gives the position at which a batch of the staged terms ends, or 0 where there are none.
func nextBatch(q sqldb.Querier, documents, bytes int) (last int64, full bool, err error) {
	var position int64
	var size, count, total int
	err = q.Each([]any{&position, &size}, func() {
		if !full {
			last = position
			count++
			total += size
			full = count == documents || total >= bytes
		}
	}, `SELECT position, octet_length(terms) FROM search_staged ORDER BY position LIMIT $1`, documents)
	return last, full, err
}

// takeStaged deletes and returns the staged terms up to a position, in the order of their positions.
func takeStaged(tx sqldb.Querier, last int64) ([]stagedTerms, error) {
	batch, err := sqldb.All(tx, func(s *stagedTerms) []any { return []any{&s.position, &s.id, &s.replaces, &s.terms} },
		`DELETE FROM search_staged WHERE position <= $1 RETURNING position, uuid, replaces, terms`, last)
	slices.SortFunc(batch, func(a, b stagedTerms) int { return cmp.Compare(a.position, b.position) })
	return batch, err
}

// mergePages is what FTS5 writes in one turn on the database.
const mergePages = 128

// merge takes one step in merging the index's segments, and reports whether there may be more. On SQLite, whole starts merging all segments
// into one, which later steps continue.
func (x *Index) merge(ctx context.Context, whole bool) (more bool, err error) {
	pages := mergePages
	if whole {
		pages = -pages
	}
	err = x.db.Write(ctx, func(tx sqldb.Querier) error {
		if x.db.Postgres() {
			return tx.SendOne(`SELECT gin_clean_pending_list('search_terms_by_term')`)
		}
		var before, after int64
		if _, err := tx.Row(`SELECT total_changes()`).Scan(&before); err != nil {
			return err
		}
		if err := tx.SendOne(`INSERT INTO search_terms (search_terms, rank) VALUES ('merge', $1)`, pages); err != nil {
			return err
		}
		_, err := tx.Row(`SELECT total_changes()`).Scan(&after)
		more = after-before >= 2 // That is how FTS5's manual says to tell.
		return err
	})
	return more, err
}

var ifFollowed = queue.If(`EXISTS (SELECT 1 FROM search_followers)`)

func queueChanges(tx sqldb.Querier, priority queue.Priority, ids ...model.UUID) {
	jobs := make([]queue.Job, len(ids))
	for i, id := range ids {
		jobs[i] = queue.Job{Kind: ChangeKind, Key: string(id), Priority: priority}
	}
	tx.Defer(ifFollowed.Add(0, jobs...)...)
}
