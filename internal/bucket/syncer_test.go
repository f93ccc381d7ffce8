package bucket_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/test/testbed"
)

// synced is a folder that a Syncer keeps as wanted says.
type synced struct {
	testing.TB
	bucket.Syncer
	wanted sync.Map
	// era stands for the database's, and caughtUp for whether its tables have caught up with that era.
	era, fingerprint atomic.Int64
	caughtUp         atomic.Bool
}

// newSynced calls rendered between reading what a file should be and writing it.
func newSynced(t testing.TB, rendered func(name string) error) *synced {
	db, s := testbed.Database(t), &synced{TB: t}
	require.NoError(t, db.Migrate(t.Context(), bucket.Schema().Owner, bucket.Schema().Files))
	s.Env = bucket.Env{DB: db, Queue: queue.New(db, testbed.QuietLog()), Budget: budget.New(budget.Total), Log: testbed.QuietLog()}
	s.Era = func(context.Context) (string, error) { return "II"[:s.era.Load()], nil }
	s.Kind = "file:test"
	s.Bucket = open(t, "file://"+t.TempDir())
	s.Render = func(ctx context.Context, mark *queue.Job, _ *budget.Lease) (bucket.Update, error) {
		old, err := s.Bucket.Stat(ctx, mark.Key)
		body, _ := s.wanted.Load(mark.Key)
		files := []bucket.File{{Key: mark.Key, Body: body.([]byte), Replaces: old.ETag}}
		return bucket.Update{Files: files}, errors.Join(err, rendered(mark.Key))
	}
	return s
}

// withWalk gives the Syncer a walk that marks the names 0, 1 and 2, one in each step.
func (s *synced) withWalk() *synced {
	s.Walk = &bucket.Walk{
		Fingerprint: func(context.Context) (int64, error) { return s.fingerprint.Load(), nil },
		CaughtUp:    func(context.Context, time.Time) (bool, error) { return s.caughtUp.Load(), nil },
		Step: func(ctx context.Context, cursor string) (string, error) {
			if len(cursor) == 3 {
				return "", nil
			}
			return cursor + "+", s.MarkAll(ctx, strconv.Itoa(len(cursor)))
		},
	}
	s.want("old")
	return s
}

// want changes what the walk's names should hold, and marks none.
func (s *synced) want(body string) {
	for name := range 3 {
		s.wanted.Store(strconv.Itoa(name), []byte(body))
	}
}

func (s *synced) run() *synced {
	ctx, stop := context.WithCancel(s.Context())
	var running sync.WaitGroup
	running.Go(func() { bucket.Run(ctx, s.Queue, []*bucket.Syncer{&s.Syncer}) })
	s.Cleanup(func() {
		stop()
		running.Wait()
	})
	return s
}

func (s *synced) mark(priority queue.Priority, names ...string) {
	require.NoError(s, s.DB.Write(s.Context(), func(tx sqldb.Querier) error {
		for _, name := range names {
			s.Mark(tx, name, priority, 0)
		}
		return nil
	}))
}

func (s *synced) set(name string, body []byte) {
	s.wanted.Store(name, body)
	s.mark(queue.Normal, name)
}

func (s *synced) now(name string) string {
	body, _, err := s.Bucket.Read(s.Context(), name, 100)
	require.NoError(s, err)
	return string(body)
}

// read waits for the name's mark first.
func (s *synced) read(name string) string {
	require.NoError(s, s.Await(s.Context(), name))
	return s.now(name)
}

// gate stops each rendering until it is opened.
type gate struct{ begun, opened chan struct{} }

func newGate() gate { return gate{make(chan struct{}, 100), make(chan struct{})} }

func (g gate) pass(string) error {
	g.begun <- struct{}{}
	<-g.opened
	return nil
}

func TestARemovalDuringAWriteIsCarriedOutToo(t *testing.T) {
	t.Parallel()
	g := newGate()
	s := newSynced(t, g.pass).run()
	s.set("a", []byte("taken down"))
	<-g.begun
	s.set("a", nil)
	close(g.opened)
	<-g.begun
	assert.Empty(t, s.read("a"))
}

func TestNamesThatKeepFailingHoldUpNoOtherAndAreNotLost(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	s := newSynced(t, func(name string) error {
		if name != "good" && !mended.Load() {
			return errors.New("denied")
		}
		return nil
	}).run()
	bad := make([]string, 600) // More than are worked on at once.
	for i := range bad {
		bad[i] = fmt.Sprint("bad/", i)
		s.wanted.Store(bad[i], []byte("x"))
	}
	s.mark(queue.Normal, bad...)
	s.set("good", []byte("y"))
	assert.Equal(t, "y", s.read("good"))
	mended.Store(true)
	require.NoError(t, s.Await(t.Context(), ""))
	keys, err := s.Bucket.Keys(t.Context(), "bad/")
	require.NoError(t, err)
	assert.ElementsMatch(t, bad, keys)
}

func TestARemovalWaitsForNoOtherRemovalOfItsBatch(t *testing.T) {
	t.Parallel()
	g := newGate()
	defer close(g.opened)
	s := newSynced(t, func(name string) error {
		if name == "costly" {
			return g.pass(name)
		}
		return nil
	})
	require.NoError(t, s.Bucket.Put(t.Context(), bucket.File{Key: "libel", Body: []byte("x")}))
	s.wanted.Store("costly", []byte("x"))
	s.wanted.Store("libel", []byte(nil))
	s.mark(queue.Urgent, "costly", "libel")
	s.run()
	testbed.Eventually(t, "the removal", func() bool { return s.now("libel") == "" })
}

func TestAConditionalWriteThatIsLateIsRenderedAgain(t *testing.T) {
	t.Parallel()
	g := newGate()
	s := newSynced(t, g.pass)
	s.Conditional = true
	s.run().set("a", []byte("late"))
	<-g.begun
	s.wanted.Store("a", []byte("newer"))
	require.NoError(t, s.Bucket.Put(t.Context(), bucket.File{Key: "a", Body: []byte("a rival's")}))
	g.opened <- struct{}{}
	<-g.begun
	assert.Equal(t, "a rival's", s.now("a"))
	close(g.opened)
	assert.Equal(t, "newer", s.read("a"))
}

func TestANewLookAndARebuildEachWriteEveryName(t *testing.T) {
	t.Parallel()
	s := newSynced(t, func(string) error { return nil }).withWalk().run()
	assert.Empty(t, s.read("2"), "nothing has called for a walk")
	s.fingerprint.Store(7)
	assert.Equal(t, "oldoldold", s.read("0")+s.read("1")+s.read("2"))

	s.want("new")
	require.NoError(t, s.DB.Write(t.Context(), func(tx sqldb.Querier) error {
		s.Rebuild(tx)
		return nil
	}))
	assert.Equal(t, "newnewnew", s.read("0")+s.read("1")+s.read("2"))
}

func TestNothingIsWrittenFromADatabaseThatHasGoneBackUntilItHasCaughtUp(t *testing.T) {
	t.Parallel()
	g := newGate()
	s := newSynced(t, g.pass).withWalk().run()
	s.mark(queue.Normal, "0")
	<-g.begun
	s.era.Store(1)
	s.mark(queue.Normal, "1")
	close(g.opened)
	assert.Never(t, func() bool { return s.now("0")+s.now("1") != "" }, time.Second, 5*time.Millisecond)
	backlog, err := s.Backlog(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 3, backlog, "two marks and the walk")

	s.want("new")
	s.caughtUp.Store(true)
	assert.Equal(t, "newnewnew", s.read("0")+s.read("1")+s.read("2"))
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for a bad argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkFolder takes marks that are in the queue already, and includes leasing and ending them.
func BenchmarkFolder(b *testing.B) {
	body := make([]byte, 20_000)
	for shape, filesOf := range map[string]func(name string) []bucket.File{
		"one-file": func(name string) []bucket.File { return []bucket.File{{Key: "all/" + name, Body: body[:1500]}} },
		"folder-and-two-files": func(name string) []bucket.File {
			return []bucket.File{{Key: name + "/body", Body: body}, {Key: name + "/info", Body: body[:200]}}
		},
	} {
		b.Run(shape, func(b *testing.B) {
			s := newSynced(b, nil)
			s.Render = func(_ context.Context, mark *queue.Job, _ *budget.Lease) (bucket.Update, error) {
				return bucket.Update{Files: filesOf(mark.Key)}, nil
			}
			names := make([]string, b.N)
			for i := range names {
				names[i] = strconv.Itoa(i)
			}
			s.mark(queue.Normal, names...)
			b.ResetTimer()
			before := cpuTime()
			require.NoError(b, s.run().Await(b.Context(), ""))
			b.ReportMetric(float64((cpuTime()-before).Microseconds())/float64(b.N), "CPU-µs/name")
		})
	}
}
