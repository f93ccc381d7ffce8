package store_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
	"post-publication-combiner/test/testbed"
)

// database is a store with the database under it.
type database struct {
	*store.Store
	*sqldb.DB
}

func openAt(t testing.TB, url, dir string) database {
	t.Helper()
	db, err := sqldb.Open(url, dir, testbed.QuietLog())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return database{store.New(db, queue.New(db, testbed.QuietLog())), db}
}

// open gives PostgreSQL where TEST_POSTGRES is set, and otherwise SQLite.
func open(t testing.TB) database {
	t.Helper()
	db := openAt(t, testbed.DatabaseOn(t, os.Getenv("TEST_POSTGRES")), t.TempDir())
	require.NoError(t, db.Store.Migrate(t.Context()))
	return db
}

func load(t testing.TB, db database, n int) *store.Document {
	t.Helper()
	rows, err := db.Load(t.Context(), testbed.ID(n))
	require.NoError(t, err)
	return &rows[0]
}

func save(t testing.TB, db database, row *store.Document) bool {
	t.Helper()
	saved, err := db.Save(t.Context(), row, store.FollowUps{})
	require.NoError(t, err)
	return saved
}

func queued(t *testing.T, db database, kind queue.Kind) int {
	t.Helper()
	total, err := db.Total(t.Context(), kind)
	require.NoError(t, err)
	return total.Count
}

func TestARowComesBackAsItWasSaved(t *testing.T) {
	t.Parallel()
	db := open(t)
	row := load(t, db, 1)
	then := time.UnixMilli(7).UTC()
	row.HasEdges, row.Memory = true, rules.Memory{
		State: rules.Kept, Takedown: rules.RecipesOnly, Checked: then,
		Newest: rules.Newest{Time: 5, Digest: -6, Presence: rules.Skipped, Dispute: rules.LateDelete, BehindSince: then, Announced: true,
			ContentURI: "uri", Packages: "{}"},
		Allowed: rules.Allowed{Time: 4, Digest: -3, Origin: "origin", ContentType: "json", ImpliedOrigin: "implied", LastModified: "then",
			Title: "title", Type: "type", Published: then},
		Delivery: rules.Delivery{Version: 1 << 62, CombinedVersion: 2, RemovedAt: 8, Sent: 9},
	}
	for i := range 10 {
		row.Note(store.Entry{Time: time.Now(), TransactionID: "tid\n\"", Outcome: "sent", Version: int64(i)})
	}
	require.True(t, save(t, db, row))
	assert.Equal(t, row, load(t, db, 1))
	history, err := load(t, db, 1).History()
	require.NoError(t, err)
	assert.Len(t, history, 8)
	found, err := db.ByTransaction(t.Context(), "tid\n\"", 5)
	require.NoError(t, err)
	assert.Equal(t, []model.UUID{testbed.ID(1)}, found)
}

func TestATransactionIsFoundForAsLongAsTheHistoryHasIt(t *testing.T) {
	t.Parallel()
	db := open(t)
	ids := []string{"a", "ab", `a","trigger":"b`, "<é>\x00", strings.Repeat("long", 2000), "c", "d", "e", "f", "g"}
	n := 0
	rapid.Check(t, func(rt *rapid.T) {
		n++
		var noted []string
		for _, round := range rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom(ids), 1, 6), 1, 4).Draw(rt, "rounds") {
			row, stale := load(t, db, n), load(t, db, n)
			for _, id := range round {
				row.Note(store.Entry{TransactionID: id})
			}
			require.True(rt, save(t, db, row))
			stale.Note(store.Entry{TransactionID: "never saved"})
			require.False(rt, save(t, db, stale))
			noted = append(noted, round...)
		}
		for _, id := range append(ids, "never saved") {
			found, err := db.ByTransaction(t.Context(), id, n)
			require.NoError(rt, err)
			assert.Equal(rt, slices.Contains(noted[max(len(noted)-8, 0):], id), slices.Contains(found, testbed.ID(n)), id)
		}
	})
}

func TestOfWritersWhoReadTheSameRowOnlyOneSaves(t *testing.T) {
	t.Parallel()
	db := open(t)
	for round := range 2 { // An insert, and then an update.
		read := load(t, db, 1)
		var winners atomic.Int64
		var writers sync.WaitGroup
		for range 20 {
			writers.Go(func() {
				if saved,
					err := db.Save(t.Context(), new(*read),
					store.FollowUps{Jobs: []queue.Job{{Kind: store.Parked, Key: string(read.UUID), Distinct: true}}}); assert.NoError(t,
					err) && saved {
					winners.Add(1)
				}
			})
		}
		writers.Wait()
		assert.EqualValues(t, 1, winners.Load())
		assert.Equal(t, round+1, queued(t, db, store.Parked), "only the winner's work is queued, and parked events do not merge")
	}
}

// On PostgreSQL, the statements of looks that come together are merged.
func TestLooksThatShareACommitEachGetTheirOwnResult(t *testing.T) {
	t.Parallel()
	const documents = 120
	db := open(t)
	hasDependant := func(n int) bool { return n%4 == 0 }
	for n := range documents {
		if hasDependant(n) {
			require.NoError(t, db.AddEdges(t.Context(), []store.Edge{store.NewEdge(testbed.ID(documents), testbed.ID(n), model.View{})}))
		}
	}

	var looks sync.WaitGroup
	for n := range documents {
		looks.Go(func() {
			for version := range int64(2) { // An insert, and then an update.
				row := load(t, db, n)
				stale := *row
				row.Delivery = rules.Delivery{Version: version + 1, CombinedVersion: version + 1}
				row.Note(store.Entry{TransactionID: fmt.Sprint("tid_", n, "_", version)})
				assert.True(t, save(t, db, row))
				stale.Note(store.Entry{TransactionID: "tid_stale"})
				assert.False(t, save(t, db, &stale))

				row.Delivery.Sent = model.Digest(n + 1)
				settlement := store.Settlement{Record: true, IfOvertaken: &queue.Job{Kind: store.Resend, Key: string(row.UUID)}}
				settlement.IfDependedOn = []queue.Job{{Kind: store.FanOut, Key: string(row.UUID)}}
				assert.NoError(t, db.Settle(t.Context(), row, settlement))
			}
		})
	}
	looks.Wait()

	for n := range documents {
		assert.Equal(t, rules.Delivery{Version: 2, CombinedVersion: 2, Sent: model.Digest(n + 1)}, load(t, db, n).Delivery)
		found, err := db.ByTransaction(t.Context(), fmt.Sprint("tid_", n, "_1"), 2)
		require.NoError(t, err)
		assert.Equal(t, []model.UUID{testbed.ID(n)}, found)
	}
	found, err := db.ByTransaction(t.Context(), "tid_stale", 1)
	require.NoError(t, err)
	assert.Empty(t, found)
	assert.Equal(t, documents/4, queued(t, db, store.FanOut))
	assert.Zero(t, queued(t, db, store.Resend))
}

func TestAnOvertakenSettlementRecordsNothingAndQueuesAResend(t *testing.T) {
	t.Parallel()
	db := open(t)
	slow := load(t, db, 1)
	slow.Delivery = rules.Delivery{Version: 1, CombinedVersion: 1}
	require.True(t, save(t, db, slow))
	quick := load(t, db, 1)
	quick.Delivery = rules.Delivery{Version: 2, CombinedVersion: 2}
	require.True(t, save(t, db, quick))

	settlement := store.Settlement{Record: true, IfOvertaken: &queue.Job{Kind: store.Resend, Key: string(slow.UUID)}}
	quick.Delivery.Sent, slow.Delivery.Sent = 22, 11
	require.NoError(t, db.Settle(t.Context(), quick, settlement))
	assert.Zero(t, queued(t, db, store.Resend))
	require.NoError(t, db.Settle(t.Context(), slow, settlement))
	assert.Equal(t, 1, queued(t, db, store.Resend))
	assert.EqualValues(t, 22, load(t, db, 1).Delivery.Sent)
}

func TestSettlingReplacesEdgesAndAddingOneClearsWhatItSaw(t *testing.T) {
	t.Parallel()
	db := open(t)
	kept, dropped := store.NewEdge(testbed.ID(1), testbed.ID(2), model.View{Fields: []string{"title"}}),
		store.NewEdge(testbed.ID(1), testbed.ID(3), model.View{})
	edgesTo := func(n int) []store.Edge {
		edges, err := db.EdgesAfter(t.Context(), store.Edge{Target: testbed.ID(n)}, 10)
		require.NoError(t, err)
		return edges
	}
	require.NoError(t, db.AddEdges(t.Context(), []store.Edge{kept, dropped}))
	row := load(t, db, 1)
	require.True(t, save(t, db, row))
	kept.Seen = 9
	require.NoError(t, db.Settle(t.Context(), row, store.Settlement{Record: true, ReplaceEdges: true, Edges: []store.Edge{kept}}))
	assert.Equal(t, []store.Edge{kept}, edgesTo(2))
	assert.Empty(t, edgesTo(3))

	require.NoError(t, db.AddEdges(t.Context(), []store.Edge{kept}))
	assert.Zero(t, edgesTo(2)[0].Seen)
}

func TestANameMeansItsLiveDocument(t *testing.T) {
	t.Parallel()
	db := open(t)
	for n, presence := range []rules.Presence{rules.Present, rules.Gone} {
		row := load(t, db, n)
		row.Newest = rules.Newest{Presence: presence, Time: model.Instant(n + 1)}
		row.Allowed.Names = []string{"/news/a", "nul\x00"}
		require.True(t, save(t, db, row))
	}
	for _, name := range []string{"/news/a", " news/a/", "https://a.example/news/a?x=1", "/content/" + string(testbed.ID(0))} {
		id, err := db.Resolve(t.Context(), name)
		require.NoError(t, err, name)
		assert.Equal(t, testbed.ID(0), id, name)
	}
	_, err := db.Resolve(t.Context(), "news/%")
	require.ErrorIs(t, err, store.ErrUnknownName)
}

func TestAFormerNameLeadsToItsDocumentUntilAnotherTakesIt(t *testing.T) {
	t.Parallel()
	db := open(t)
	name := func(n int, names ...string) {
		row := load(t, db, n)
		row.Allowed.Names = names
		require.True(t, save(t, db, row))
	}
	owner := func() model.UUID {
		id, err := db.Resolve(t.Context(), "/old")
		require.NoError(t, err)
		return id
	}
	name(1, "/old")
	name(1, "/new")
	assert.Equal(t, testbed.ID(1), owner())
	name(2, "/old")
	assert.Equal(t, testbed.ID(2), owner())
}

func TestTakedownEntriesGiveTheSameResultInAnyOrderAndAnyNumberOfTimes(t *testing.T) {
	t.Parallel()
	db, n := open(t), 0
	rapid.Check(t, func(r *rapid.T) {
		n++
		inForce := map[int64]bool{}
		for _, step := range rapid.SliceOfN(rapid.IntRange(2, 7), 1, 8).Draw(r, "steps") {
			at, undone := int64(step/2), step%2 == 1
			entry := store.TakedownEntry{UUID: testbed.ID(n), Scope: rules.WholeDocument, At: time.UnixMilli(at)}
			if undone {
				entry.UndoneAt = time.Now()
			}
			require.NoError(r, db.RecordTakedown(t.Context(), entry, "tid"))
			if _, known := inForce[at]; undone || !known {
				inForce[at] = !undone
			}
		}
		assert.Equal(r, inForce[1] || inForce[2] || inForce[3], load(t, db, n).Takedown.Has(rules.WholeDocument))
	})
	var listed, inForce int
	const counts = `SELECT count(*), (SELECT count(DISTINCT uuid) FROM takedown_history WHERE undone_at = 0) FROM takedowns`
	_, err := db.Read(t.Context()).Row(counts).Scan(&listed, &inForce)
	require.NoError(t, err)
	assert.Equal(t, inForce, listed, "the list that the previous release reads agrees with the history")
}

func TestAFailedChangeTakesNoOtherWithIt(t *testing.T) {
	t.Parallel()
	db := open(t)
	var writers sync.WaitGroup
	for n := range 40 {
		writers.Go(func() {
			err := db.Write(t.Context(), func(q sqldb.Querier) error {
				for range 1 + n%2 {
					if _, err := q.Exec(`INSERT INTO reindexed (uuid) VALUES ($1)`, testbed.ID(n)); err != nil {
						return err
					}
				}
				return nil
			})
			assert.Equal(t, n%2 == 1, db.Permanent(err))
		})
	}
	writers.Wait()
	progress, err := db.ReindexProgress(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 20, progress.Total)
}

func TestReplicasThatStartTogetherShareOneIdentity(t *testing.T) {
	t.Parallel()
	url := testbed.DatabaseOn(t, os.Getenv("TEST_POSTGRES"))
	if url == "" {
		t.Skip("needs TEST_POSTGRES")
	}
	var identities [4]string
	var replicas sync.WaitGroup
	for i := range identities {
		db := openAt(t, url, "")
		replicas.Go(func() {
			assert.NoError(t, db.Store.Migrate(t.Context()))
			identities[i], _ = db.Identity(t.Context())
		})
	}
	replicas.Wait()
	assert.NotEmpty(t, identities[0])
	assert.Equal(t, [4]string{identities[0], identities[0], identities[0], identities[0]}, identities)
}

func TestADatabaseOfALaterReleaseIsRefused(t *testing.T) {
	t.Parallel()
	db := open(t)
	files := fstest.MapFS{"migrations/001_a.sql": {Data: []byte(`CREATE TABLE a (x {{.Key}})`)},
		"migrations/002_b.sql": {Data: []byte(`CREATE TABLE b (x {{.Bytes}})`)}}
	require.NoError(t, db.DB.Migrate(t.Context(), "trial", files))
	delete(files, "migrations/002_b.sql")
	require.ErrorIs(t, db.DB.Migrate(t.Context(), "trial", files), sqldb.ErrNewerSchema)
}

// BenchmarkOneEventsRoundTrips has as many callers as a backlog does, so that they share commits.
func BenchmarkOneEventsRoundTrips(b *testing.B) {
	db := open(b)
	var n atomic.Int64
	b.SetParallelism(256)
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			row := load(b, db, int(n.Add(1)))
			row.Note(store.Entry{Time: time.Now(), TransactionID: "tid_0123456789abcdef", Outcome: "sent"})
			save(b, db, row)
			job := queue.Job{Kind: store.FanOut, Key: string(row.UUID)}
			assert.NoError(b, db.Settle(b.Context(), row,
				store.Settlement{Record: true, IfOvertaken: &job, FollowUps: store.FollowUps{IfDependedOn: []queue.Job{job}}}))
		}
	})
}
