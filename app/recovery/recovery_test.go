package recovery_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"post-publication-combiner/app/recovery"
	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/processor/rules"
	"post-publication-combiner/test/testbed"
)

func TestMain(m *testing.M) { testbed.RunMostlyIdle(m) }

// replica is a Recovery of one database, which counts its calls of Rebuild.
type replica struct {
	*recovery.Recovery
	t        *testing.T
	rebuilds int
}

func newReplica(t *testing.T, b *testbed.Bed, db *sqldb.DB) *replica {
	t.Helper()
	var c config.Config
	require.NoError(t, config.Read(config.Environment(func(name string) string { return b.Env[name] }), c.Settings()))
	log := testbed.QuietLog()
	cluster, err := stream.Connect(c.Kafka.Connection, c.Kafka.Topics(), log)
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	tables := store.New(db, queue.New(db, log))
	r := &replica{t: t, Recovery: &recovery.Recovery{
		Store: tables, Cluster: cluster, Kafka: &c.Kafka, Takedowns: recovery.NewTakedownLog(tables, cluster, &c.Kafka, log), Log: log,
	}}
	r.Rebuild = func(context.Context) error {
		r.rebuilds++
		return nil
	}
	return r
}

func (r *replica) prepare() error {
	ctx, cancel := context.WithTimeout(r.t.Context(), testbed.Timeout)
	defer cancel()
	return r.Prepare(ctx, stream.Topic{Name: r.Kafka.WorkTopic(), Partitions: 1, MaxRecordBytes: 1 << 20})
}

// emptyStore is a built-in store without documents.
type emptyStore struct{}

func (emptyStore) IsEmpty(context.Context) (bool, error)         { return true, nil }
func (emptyStore) RegainWrites(context.Context, time.Time) error { return nil }

func TestAGroupKeepsToItsDatabaseUntilAnotherIsAdopted(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	first, second := newReplica(t, b, testbed.Database(t)), newReplica(t, b, testbed.Database(t))
	require.Error(t, first.MaySend(), "nothing is sent before the database has been checked")
	require.NoError(t, first.prepare())
	require.NoError(t, first.MayServe())

	require.ErrorIs(t, second.prepare(), recovery.ErrForeignDatabase)
	require.Error(t, second.MaySend())
	second.Adopt, second.Content = true, emptyStore{}
	require.ErrorIs(t, second.prepare(), recovery.ErrEmptyStore)
	second.AdoptEmptyStore = true
	require.NoError(t, second.prepare())
	require.NoError(t, second.prepare())
	assert.Equal(t, 1, second.rebuilds, "a setting that is left on adopts only once")

	require.ErrorIs(t, first.prepare(), recovery.ErrForeignDatabase)
	assert.Zero(t, first.rebuilds)
}

func TestTakedownsAndTheirEndsTravelBetweenDatabasesThroughTheirTopic(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	first, second := newReplica(t, b, testbed.Database(t)), newReplica(t, b, testbed.Database(t))
	reconcile := func(from, to *replica) []store.TakedownEntry {
		require.NoError(t, from.Takedowns.Reconcile(t.Context()))
		require.NoError(t, to.Takedowns.Reconcile(t.Context()))
		history, err := to.Store.TakedownHistory(t.Context(), "")
		require.NoError(t, err)
		require.Len(t, history, 1)
		return history
	}
	entry := store.TakedownEntry{UUID: testbed.ID(1), Scope: rules.WholeDocument, By: "editor", Reason: "Court order", At: time.Now()}
	require.NoError(t, first.Store.RecordTakedown(t.Context(), entry, "tid_takedown"))
	entry = reconcile(first, second)[0]
	assert.True(t, entry.InForce())
	assert.Equal(t, "Court order", entry.Reason)

	require.NoError(t, b.Produce(t.Context(), &kgo.Record{Topic: first.Kafka.TakedownsTopic(), Key: []byte("stray"), Value: []byte("{}")}))
	entry.UndoneBy, entry.UndoneAt = "lawyer", time.Now()
	require.NoError(t, second.Store.RecordTakedown(t.Context(), entry, "tid_undo"))
	assert.Equal(t, "lawyer", reconcile(second, first)[0].UndoneBy)
}

func TestARewoundDatabaseRegainsItsMessagesBeforeAnythingIsSent(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	service := b.Start(nil)
	sent := b.Await(b.Publish(testbed.Article(1, 1)))
	service.Idle()
	require.NoError(t, service.Stop())
	b.Exec(`DELETE FROM documents`)
	b.Exec(`DELETE FROM positions`)
	db, err := sqldb.Open(b.Env["DATABASE_URL"], b.Env["DATA_DIR"], testbed.QuietLog())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })

	r := newReplica(t, b, db)
	r.Outputs = []recovery.Reader{{Group: b.WorkTopic(), Topic: b.WorkTopic()}} // Any group whose positions are stored will do.
	require.NoError(t, r.prepare())
	rows, err := r.Store.Load(t.Context(), testbed.ID(1))
	require.NoError(t, err)
	assert.Equal(t, sent.Get("version").Int(), rows[0].Delivery.Version)
	require.NoError(t, r.MaySend())
	assert.ErrorContains(t, r.MayServe(), "catching up")
}

func TestReplicasThatNoticeOneRewindShareOneCatchUp(t *testing.T) {
	t.Parallel()
	r := newReplica(t, testbed.New(t), testbed.Database(t))
	var eras [2]string
	for i := range eras {
		require.NoError(t, r.Store.QueueCatchUp(t.Context()))
		era, err := r.Store.Era(t.Context())
		require.NoError(t, err)
		eras[i] = era
	}
	jobs, err := r.Store.Total(t.Context(), store.CatchUp)
	require.NoError(t, err)
	assert.Equal(t, 1, jobs.Count)
	assert.Equal(t, eras[0], eras[1], "a second era would end the feed's cursors again")
}
