package outputs_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/testbed"
	"post-publication-combiner/outputs"
	"post-publication-combiner/store"
)

// mirrored is files that several mirrors, as on several replicas, keep in one folder.
type mirrored struct {
	*testing.T
	bed    *testbed.Bed
	env    *outputs.Env
	folder *testbed.Folder
	wanted sync.Map
}

func newMirrored(t *testing.T) *mirrored {
	bed, output := newBed(t), new(probe)
	folder := bed.UseFolder("BUCKET_URL")
	bed.Start(nil, output)
	return &mirrored{T: t, bed: bed, env: output.env, folder: folder}
}

// run calls rendered between reading what a file should be and writing it.
func (m *mirrored) run(rendered func(name string) error) *outputs.Mirror {
	mirror := &outputs.Mirror{
		Output: "probe", Env: m.env, Bucket: m.env.Private, Written: func(store.Querier, string, bool) error { return nil },
		Render: func(_ store.Querier, name string) ([]outputs.File, error) {
			file := outputs.File{Key: name}
			if body, _ := m.wanted.Load(name); body != "" {
				file.Body = []byte(body.(string))
			}
			return []outputs.File{file}, rendered(name)
		},
	}
	var running sync.WaitGroup
	running.Go(func() { mirror.Run(m.Context()) })
	m.Cleanup(running.Wait)
	return mirror
}

// set removes the file where body is "".
func (m *mirrored) set(mirror *outputs.Mirror, name, body string) {
	m.wanted.Store(name, body)
	require.NoError(m, m.env.DB.Write(m.Context(), func(q store.Querier) error { return mirror.Mark(q, name, 1, len(body)) }))
}

func (m *mirrored) exec(statement string) {
	require.NoError(m, m.env.DB.Write(m.Context(), func(q store.Querier) error {
		_, err := q.Exec(statement)
		return err
	}))
}

func (m *mirrored) await(name, body string) {
	testbed.Eventually(m, fmt.Sprintf("%s to be %q", name, body), func() bool { return string(m.folder.Read(name)) == body })
}

// freeze stops the first write until thaw is called.
func freeze(ctx context.Context) (rendered func(string) error, frozen func() bool, thaw func()) {
	var reached atomic.Bool
	thawed, thaw := context.WithCancel(ctx)
	return func(string) error {
		reached.Store(true)
		<-thawed.Done()
		return nil
	}, reached.Load, thaw
}

func TestAChangeDuringAWriteIsWrittenToo(t *testing.T) {
	m := newMirrored(t)
	rendered, frozen, thaw := freeze(t.Context())
	mirror := m.run(rendered)
	m.set(mirror, "a", "old")
	testbed.Eventually(t, "the write to begin", frozen)
	m.set(mirror, "a", "new")
	thaw()
	require.NoError(t, mirror.Await(t.Context(), 1))
	assert.Equal(t, "new", string(m.folder.Read("a")))
}

func TestWhatAFrozenReplicaDoesLateIsUndone(t *testing.T) {
	for name, c := range map[string]struct{ late, current string }{"a write": {"taken down", ""}, "a removal": {"", "restored"}} {
		t.Run(name, func(t *testing.T) {
			m := newMirrored(t)
			rendered, frozen, thaw := freeze(t.Context())
			sleeper := m.run(rendered)
			m.set(sleeper, "a", c.late)
			testbed.Eventually(t, "the replica to freeze", frozen)
			m.exec(`UPDATE marks SET held_until = 9000000000000000`) // Its time runs out only when the test says so.

			var renders atomic.Int32
			other := m.run(func(name string) error {
				if name == "a" {
					renders.Add(1)
				}
				return nil
			})
			m.set(other, "a", c.current)
			m.set(other, "b", "not held")
			m.await("b", "not held")
			require.Zero(t, renders.Load(), "a held name is left alone")
			m.exec(`UPDATE marks SET held_until = 0 WHERE name = 'a'`)
			require.NoError(t, other.Await(t.Context(), 1))
			require.Equal(t, c.current, string(m.folder.Read("a")))

			var settled atomic.Int32
			sleeper.Written = func(store.Querier, string, bool) error {
				settled.Add(1)
				return nil
			}
			thaw()
			testbed.Eventually(t, "the late one to land", func() bool { return settled.Load() > 0 })
			m.await("a", c.current)
		})
	}
}

func TestNamesThatKeepFailingHoldUpNoOtherAndAreNotLost(t *testing.T) {
	m := newMirrored(t)
	var mended atomic.Bool
	mirror := m.run(func(name string) error {
		if name != "good" && !mended.Load() {
			return errors.New("denied")
		}
		return nil
	})
	const bad = 130 // More than a batch.
	require.NoError(t, m.env.DB.Write(t.Context(), func(q store.Querier) (err error) {
		for i := 0; i < bad && err == nil; i++ {
			m.wanted.Store(fmt.Sprint("bad/", i), "x")
			err = mirror.Mark(q, fmt.Sprint("bad/", i), 0, 1)
		}
		return err
	}))
	m.set(mirror, "good", "y")
	m.await("good", "y")
	mended.Store(true)
	require.NoError(t, mirror.Await(t.Context(), 1))
	assert.Len(t, m.folder.Names("bad"), bad)
}

func TestAMarkOrAPurgeThatIsBeingQueuedHoldsUpNoOther(t *testing.T) {
	m := newMirrored(t)
	m.bed.NeedPostgres()
	m.wanted.Store("a", "x")
	m.wanted.Store("b", "y")
	m.exec(`INSERT INTO marks (mirror, name, turn, size, stamp) VALUES ('probe', 'a', 1, 1, 1), ('probe', 'b', 2, 1, 1)`)
	m.exec(`INSERT INTO purges VALUES ('/a', TRUE, 1, 1, 0), ('/b', TRUE, 1, 2, 0)`)
	queueing, err := pgx.Connect(t.Context(), m.bed.Env["DATABASE_URL"])
	require.NoError(t, err)
	defer queueing.Close(t.Context())
	_, err = queueing.Exec(t.Context(), `BEGIN; UPDATE marks SET stamp = 2 WHERE name = 'a'; UPDATE purges SET stamp = 2 WHERE path = '/a'`)
	require.NoError(t, err)

	m.run(func(string) error { return nil })
	cdn := m.bed.UseCDN()
	m.bed.Start(nil, new(probe))
	m.await("b", "y")
	cdn.Await(testbed.Purge{Path: "/b", Status: http.StatusOK})
}
