package current_test

import (
	"context"
	"fmt"
	"math"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/current"
	"post-publication-combiner/processor/rules"
	"post-publication-combiner/test/testbed"
)

// table is a table of current messages on a database of its own, with no service around it.
type table struct {
	*current.Table
	t *testing.T
}

func open(t *testing.T) table {
	t.Parallel()
	db := testbed.Database(t)
	require.NoError(t, db.Migrate(t.Context(), "outputs", os.DirFS("../output")))
	return replicaOn(t, db, true)
}

// replicaOn starts another replica's access to a database. whole says whether the replica keeps internalContent.
func replicaOn(t *testing.T, db *sqldb.DB, whole bool) table {
	documents := store.New(db, queue.New(db, testbed.QuietLog()))
	replica := &current.Table{DB: db, Store: documents, Whole: whole, Edited: func(sqldb.Querier, current.Row) {}}
	require.NoError(t, replica.NoteWhole(t.Context(), func(sqldb.Querier) {}))
	return table{replica, t}
}

// record is a message about document n that shows some other documents. It is a delete where it has no type.
func record(n int, version int64, kind string, targets ...int) []byte {
	content := fmt.Sprintf(`"deleted":false,"content":{"type":%q,"title":"Story %d"},"internalContent":{"note":"private"}`, kind, n)
	if kind == "" {
		content = `"deleted":true,"content":null,"internalContent":null`
	}
	var entries []string
	for _, target := range targets {
		entries = append(entries, fmt.Sprintf(`{"uuid":%q,"status":"ok","content":{"title":"Story %d"}}`, testbed.ID(target), target))
	}
	return fmt.Appendf(nil, "FTMSG/1.0\r\n\r\n"+`{"uuid":%q,%s,"version":%d,"trigger":{"kind":"content"},"dependencies":{"links":[%s]}}`,
		testbed.ID(n), content, version, strings.Join(entries, ","))
}

// add reports whether the table has taken the message.
func (tb table) add(record []byte) bool {
	message, err := model.ParseMessage(record)
	assert.NoError(tb.t, err)
	added, err := tb.Add(tb.t.Context(), message, record)
	assert.NoError(tb.t, err)
	return added != nil
}

// remember sets what the service knows of document n, as the processor would.
func (tb table) remember(n int, state rules.State, delivery rules.Delivery) {
	rows, err := tb.Store.Load(tb.t.Context(), testbed.ID(n))
	require.NoError(tb.t, err)
	rows[0].State = state
	rows[0].Delivery = delivery
	saved, err := tb.Store.Save(tb.t.Context(), &rows[0], store.FollowUps{})
	require.NoError(tb.t, err)
	require.True(tb.t, saved)
}

func (tb table) load(n int) *current.Message {
	message, err := tb.Load(tb.t.Context(), testbed.ID(n))
	require.NoError(tb.t, err)
	require.NotNil(tb.t, message)
	return message
}

func (tb table) changes(after int64) []current.Row {
	rows, err := tb.Changes(tb.t.Context(), after, math.MaxInt64, 1000)
	require.NoError(tb.t, err)
	return rows
}

func TestOnlyAHigherVersionReplacesARowAndMovesItToTheEnd(t *testing.T) {
	tb := open(t)
	assert.True(t, tb.add(record(1, 200, "Article")))
	assert.True(t, tb.add(record(2, 100, "Article")))
	assert.False(t, tb.add(record(1, 200, "Video")))
	assert.False(t, tb.add(record(1, 100, "")))
	listed := tb.changes(0)
	assert.True(t, tb.add(record(1, 300, "Video")))

	bodies, err := tb.Bodies(t.Context(), listed)
	require.NoError(t, err)
	require.Len(t, bodies, 1, "a row that has changed since it was listed is left out")
	assert.Equal(t, "Story 2", gjson.GetBytes(bodies[0], "content.title").Str)
	later := tb.changes(listed[1].Change)
	require.Len(t, later, 1)
	assert.EqualValues(t, 300, later[0].Version)
}

func TestAReaderThatFollowsTheHeadMissesNoConcurrentWrite(t *testing.T) {
	first := open(t)
	const writers, documents = 4, 25
	var writing sync.WaitGroup
	defer writing.Wait()
	for writer := range writers {
		replica := replicaOn(t, first.DB, true)
		writing.Go(func() {
			for n := range documents {
				replica.add(record(writer*documents+n, 100, "Article"))
			}
		})
	}
	ctx, stop := context.WithTimeout(t.Context(), testbed.Timeout)
	defer stop()
	writing.Go(func() { first.Watch(ctx) })
	var position int64
	for seen := 0; seen < writers*documents; {
		require.True(t, first.Await(ctx, position), "only %d documents have come", seen)
		head, err := first.Head(ctx)
		require.NoError(t, err)
		rows, err := first.Changes(ctx, position, head, writers*documents)
		require.NoError(t, err)
		seen += len(rows)
		position = head
	}
}

func TestNoReadGivesWhatIsRemovedBeforeTheRemovalHasEditedTheTable(t *testing.T) {
	tb := open(t)
	tb.add(record(1, 100, "Article"))
	tb.add(record(2, 100, "Article", 1))
	tb.remember(1, rules.Deleted, rules.Delivery{Version: 100, RemovedAt: 500})

	bodies, err := tb.Bodies(t.Context(), tb.changes(0))
	require.NoError(t, err)
	assert.Empty(t, bodies)
	bodies, err = tb.Bodies(t.Context(), tb.changes(0))
	require.NoError(t, err)
	assert.Len(t, bodies, 2, "the edited rows come again")
	assert.True(t, tb.load(1).Deleted)
	assert.NotContains(t, string(tb.load(2).Body), "Story 1")

	tb.add(record(3, 200, "Article", 1))
	assert.NotContains(t, string(tb.load(3).Body), "Story 1", "a message that was on its way")
}

func TestEveryRemovalRaisesADependantsVersion(t *testing.T) {
	tb := open(t)
	tb.add(record(3, 100, "Article", 1, 2))
	for target := 1; target <= 2; target++ {
		before := tb.load(3).Version
		tb.remember(target, rules.Deleted, rules.Delivery{Version: 100, RemovedAt: 500})
		require.NoError(t, tb.Remove(t.Context(), testbed.ID(target)))
		assert.Greater(t, tb.load(3).Version, before)
	}
	assert.True(t, tb.add(record(3, 200, "Article")), "the topic's next message replaces the stand-in")
}

func TestAMessageFromBeforeAnUndoneRemovalWaitsForALaterOne(t *testing.T) {
	tb := open(t)
	tb.remember(1, rules.Published, rules.Delivery{Version: 600, RemovedAt: 500})
	tb.remember(2, rules.Published, rules.Delivery{Version: 700})
	tb.remember(3, rules.Published, rules.Delivery{Version: 200})
	assert.False(t, tb.add(record(1, 100, "Article")))
	assert.False(t, tb.add(record(2, 200, "Article", 1)))
	assert.True(t, tb.add(record(2, 700, "Article", 1)))
	assert.True(t, tb.add(record(3, 200, "Article", 1)), "this dependant has no later message")
}

func TestADeleteHasEveryTypeThatItsDocumentHad(t *testing.T) {
	tb := open(t)
	tb.add(record(1, 100, "Video"))
	tb.add(record(1, 200, "Article"))
	assert.False(t, tb.load(1).Row.HasType("video"))
	tb.add(record(1, 300, ""))
	assert.True(t, tb.load(1).Row.HasType(" VIDEO"))
	assert.True(t, tb.load(1).Row.HasType("article"))
	assert.False(t, tb.load(1).Row.HasType("image"))

	// A replay after a restore brings the message of a document that has been removed since.
	tb.remember(2, rules.Deleted, rules.Delivery{Version: 600, RemovedAt: 500})
	tb.add(record(2, 100, "Video"))
	tb.add(record(2, 600, ""))
	assert.True(t, tb.load(2).Row.HasType("video"))
}

func TestInternalContentIsKeptByEveryReplicaOnceTheLatestNeedsIt(t *testing.T) {
	pagesOnly := replicaOn(t, open(t).DB, false)
	pagesOnly.add(record(1, 100, "Article"))
	assert.NotContains(t, string(pagesOnly.load(1).Body), "private")

	feed := replicaOn(t, pagesOnly.DB, true)
	pagesOnly.add(record(2, 100, "Article"))
	assert.True(t, feed.add(record(1, 100, "Article")), "the whole message replaces the partial one of its version")
	for n := 1; n <= 2; n++ {
		assert.Contains(t, string(feed.load(n).Body), "private")
	}
}

func TestASearchStopsAtEachGapUntilItIsFilled(t *testing.T) {
	pagesOnly := replicaOn(t, open(t).DB, false)
	const partial, absent, stale, missedDelete, neverHad, onItsWay = 1, 2, 3, 4, 5, 6
	pagesOnly.add(record(partial, 200, "Article"))
	tb := replicaOn(t, pagesOnly.DB, true)
	tb.add(record(stale, 100, "Article"))
	tb.add(record(missedDelete, 100, "Article"))
	lacking := map[model.UUID][]byte{testbed.ID(missedDelete): record(missedDelete, 200, "")}
	for _, n := range []int{partial, absent, stale} {
		tb.remember(n, rules.Published, rules.Delivery{Version: 200})
		lacking[testbed.ID(n)] = record(n, 200, "Article")
	}
	tb.remember(missedDelete, rules.Deleted, rules.Delivery{Version: 200, RemovedAt: 150})
	tb.remember(neverHad, rules.Deleted, rules.Delivery{Version: 200, RemovedAt: 150})
	tb.remember(onItsWay, rules.Published, rules.Delivery{Version: 2000})

	search := &current.GapSearch{SentBefore: time.UnixMicro(1000)}
	for done := false; !done; {
		var err error
		done, err = tb.SearchGaps(t.Context(), search)
		require.NoError(t, err)
		if search.Gap != "" {
			require.Contains(t, lacking, search.Gap)
			tb.add(lacking[search.Gap])
			delete(lacking, search.Gap)
		}
	}
	assert.Empty(t, lacking)
}
