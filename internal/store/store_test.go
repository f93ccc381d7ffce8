package store_test

import (
	"io"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/murmur"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/test/testbed"
)

var everything = store.Share{Partitions: []int{0}, Of: 1}

func openAt(t testing.TB, url, dir string) *store.Store {
	t.Helper()
	log := logrus.New()
	log.SetOutput(io.Discard)
	db, err := sqldb.Open(url, dir, log)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return store.New(db)
}

// open gives PostgreSQL where TEST_POSTGRES is set, and otherwise SQLite.
func open(t testing.TB) *store.Store {
	t.Helper()
	db := openAt(t, testbed.DatabaseOn(t, os.Getenv("TEST_POSTGRES")), t.TempDir())
	require.NoError(t, db.Migrate(t.Context()))
	return db
}

func load(t testing.TB, db *store.Store, n int) *store.Document {
	t.Helper()
	rows, err := db.Load(t.Context(), testbed.ID(n))
	require.NoError(t, err)
	return &rows[0]
}

func save(t testing.TB, db *store.Store, row *store.Document, work ...store.Work) bool {
	t.Helper()
	saved, err := db.Save(t.Context(), row, work...)
	require.NoError(t, err)
	return saved
}

func due(t *testing.T, db *store.Store, share store.Share, kind store.Kind) []store.Work {
	t.Helper()
	work, err := db.Due(t.Context(), share, map[store.Kind]int{kind: 1000})
	require.NoError(t, err)
	return work[kind]
}

func TestARowComesBackAsItWasSaved(t *testing.T) {
	t.Parallel()
	db := open(t)
	row := load(t, db, 1)
	row.Version, row.CombinedVersion, row.Content, row.Sent, row.Public, row.Unannounced, row.HasEdges = 1<<62, 2, -3, 4, true, true, true
	row.Origin, row.ContentType = "origin", "type"
	row.Memory = model.Memory{Time: 5, Payload: -6, Contested: true, Presence: model.Deleted, DeleteClaimed: true, LastModified: "then", LagSince: 7}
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

func TestOfWritersWhoReadTheSameRowOnlyOneSaves(t *testing.T) {
	t.Parallel()
	db := open(t)
	for round := range 2 { // An insert, and then an update.
		read := load(t, db, 1)
		var winners atomic.Int64
		var writers sync.WaitGroup
		for range 20 {
			writers.Go(func() {
				if saved, err := db.Save(t.Context(), new(*read), store.Work{UUID: read.UUID, Kind: store.Parked, Due: time.Now()}); assert.NoError(t, err) && saved {
					winners.Add(1)
				}
			})
		}
		writers.Wait()
		assert.EqualValues(t, 1, winners.Load())
		assert.Len(t, due(t, db, everything, store.Parked), round+1, "only the winner's work is queued, and parked events do not merge")
	}
}

func TestAnOvertakenSettlementRecordsNothingAndQueuesAResend(t *testing.T) {
	t.Parallel()
	db := open(t)
	slow := load(t, db, 1)
	slow.CombinedVersion = 1
	require.True(t, save(t, db, slow))
	quick := load(t, db, 1)
	quick.CombinedVersion = 2
	require.True(t, save(t, db, quick))

	settlement := store.Settlement{Record: true, IfOvertaken: &store.Work{UUID: slow.UUID, Kind: store.Resend, Due: time.Now()}}
	quick.Sent, slow.Sent = 22, 11
	require.NoError(t, db.Settle(t.Context(), quick, settlement))
	assert.Empty(t, due(t, db, everything, store.Resend))
	require.NoError(t, db.Settle(t.Context(), slow, settlement))
	assert.Len(t, due(t, db, everything, store.Resend), 1)
	assert.EqualValues(t, 22, load(t, db, 1).Sent)
}

func TestSettlingReplacesEdgesAndAddingOneClearsWhatItSaw(t *testing.T) {
	t.Parallel()
	db := open(t)
	kept, dropped := store.NewEdge(testbed.ID(1), testbed.ID(2), model.View{Fields: []string{"title"}}), store.NewEdge(testbed.ID(1), testbed.ID(3), model.View{})
	edgesTo := func(n int) []store.Edge {
		edges, err := db.EdgesAfter(t.Context(), store.Edge{Target: testbed.ID(n)}, 10)
		require.NoError(t, err)
		return edges
	}
	_, err := db.AddEdges(t.Context(), []store.Edge{kept, dropped}, nil)
	require.NoError(t, err)
	row := load(t, db, 1)
	require.True(t, save(t, db, row))
	kept.Seen = 9
	require.NoError(t, db.Settle(t.Context(), row, store.Settlement{Record: true, ReplaceEdges: true, Edges: []store.Edge{kept}}))
	assert.Equal(t, []store.Edge{kept}, edgesTo(2))
	assert.Empty(t, edgesTo(3))

	_, err = db.AddEdges(t.Context(), []store.Edge{kept}, nil)
	require.NoError(t, err)
	assert.Zero(t, edgesTo(2)[0].Seen)
}

func TestWorkThatIsQueuedAgainWhileItRunsStays(t *testing.T) {
	t.Parallel()
	db := open(t)
	work := store.Work{UUID: testbed.ID(1), Kind: store.Refresh, Due: time.Now()}
	require.NoError(t, db.Queue(t.Context(), work, work))
	running := due(t, db, everything, store.Refresh)
	require.Len(t, running, 1, "rows merge")
	require.NoError(t, db.Queue(t.Context(), work))
	require.NoError(t, db.Finish(t.Context(), &running[0], time.Time{}, time.Time{}))
	running = due(t, db, everything, store.Refresh)
	require.Len(t, running, 1)
	require.NoError(t, db.Finish(t.Context(), &running[0], time.Time{}, time.Time{}))
	assert.Empty(t, due(t, db, everything, store.Refresh))
}

func TestQueueingAgainPutsWorkOffOnlyUntilItsLatest(t *testing.T) {
	t.Parallel()
	db, start := open(t), time.Now().Truncate(time.Second)
	for _, step := range []struct{ asked, got time.Duration }{{1, 1}, {2, 2}, {9, 4}} {
		at := start.Add(step.asked * time.Hour)
		require.NoError(t, db.Queue(t.Context(), store.Work{UUID: testbed.ID(1), Kind: store.Refresh, Due: at, Latest: at.Add(3 * time.Hour)}))
		pending, err := db.PendingFor(t.Context(), testbed.ID(1), 1)
		require.NoError(t, err)
		assert.Equal(t, step.got*time.Hour, pending[0].Due.Sub(start))
	}
}

func TestWorkGoesToTheOwnerOfItsDocumentsPartition(t *testing.T) {
	t.Parallel()
	db := open(t)
	var want []model.UUID
	for n := range 100 {
		require.NoError(t, db.Queue(t.Context(), store.Work{UUID: testbed.ID(n), Kind: store.Recheck, Due: time.Now()}))
		if partition := murmur.Hash([]byte(testbed.ID(n))) % 12; partition == 1 || partition == 10 {
			want = append(want, testbed.ID(n))
		}
	}
	var got []model.UUID
	for _, work := range due(t, db, store.Share{Partitions: []int{1, 10}, Of: 12}, store.Recheck) {
		got = append(got, work.UUID)
	}
	assert.ElementsMatch(t, want, got)
}

func TestANameMeansItsLiveDocument(t *testing.T) {
	t.Parallel()
	db := open(t)
	for n, presence := range []model.Presence{model.Live, model.Deleted} {
		row := load(t, db, n)
		row.Presence, row.Time = presence, model.Instant(n+1)
		row.SetNames([]string{"/news/a", "nul\x00"})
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

func TestAFailedChangeTakesNoOtherWithIt(t *testing.T) {
	t.Parallel()
	db := open(t)
	var writers sync.WaitGroup
	for n := range 40 {
		writers.Go(func() {
			err := db.Write(t.Context(), func(q sqldb.Querier) (err error) {
				for i := 0; i <= n%2 && err == nil; i++ {
					_, err = q.Exec(`INSERT INTO reindexed (uuid) VALUES ($1)`, testbed.ID(n))
				}
				return err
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
			assert.NoError(t, db.Migrate(t.Context()))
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
	files := fstest.MapFS{"migrations/001_a.sql": {Data: []byte(`CREATE TABLE a (x {{.Key}})`)}, "migrations/002_b.sql": {Data: []byte(`CREATE TABLE b (x {{.Bytes}})`)}}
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
			work := store.Work{UUID: row.UUID, Kind: store.FanOut}
			assert.NoError(b, db.Settle(b.Context(), row, store.Settlement{Record: true, IfOvertaken: &work, IfDependedOn: []store.Work{work}}))
		}
	})
}
