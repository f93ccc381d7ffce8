package outputs_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/testbed"
	"post-publication-combiner/outputs"
	"post-publication-combiner/store"
)

// mirrored is files that several mirrors, as on several replicas, keep in one folder.
type mirrored struct {
	*testing.T
	env    *outputs.Env
	folder *testbed.Folder
	wanted sync.Map
}

func newMirrored(t *testing.T) *mirrored {
	bed, output := newBed(t), new(probe)
	folder := bed.UseFolder("BUCKET_URL")
	bed.Start(nil, output)
	return &mirrored{T: t, env: output.env, folder: folder}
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

			var renders atomic.Int32
			count := func(string) error {
				renders.Add(1)
				return nil
			}
			other := m.run(count)
			m.set(other, "a", c.current)
			m.set(other, "b", "not held")
			m.await("b", "not held")
			require.EqualValues(t, 1, renders.Load(), "a held name is left alone")
			require.NoError(t, m.env.DB.Write(t.Context(), func(q store.Querier) error {
				_, err := q.Exec(`UPDATE marks SET held_until = 0 WHERE name = 'a'`) // Its time runs out.
				return err
			}))
			require.NoError(t, other.Await(t.Context(), 1))
			require.Equal(t, c.current, string(m.folder.Read("a")))

			var settled atomic.Int32
			sleeper.Written = func(store.Querier, string, bool) error {
				settled.Add(1)
				return nil
			}
			thaw()
			testbed.Eventually(t, "the late one to land, and the name to be written again", func() bool { return settled.Load()+renders.Load() >= 4 })
			m.await("a", c.current)
		})
	}
}

func TestANameThatKeepsFailingHoldsUpNoOtherAndIsNotLost(t *testing.T) {
	m := newMirrored(t)
	var mended atomic.Bool
	mirror := m.run(func(name string) error {
		if name != "good" && !mended.Load() {
			return errors.New("denied")
		}
		return nil
	})
	for i := range 150 {
		m.set(mirror, fmt.Sprint("bad/", i), "x")
	}
	m.set(mirror, "good", "y")
	m.await("good", "y")
	mended.Store(true)
	require.NoError(t, mirror.Await(t.Context(), 1))
	assert.Len(t, m.folder.Names("bad"), 150)
}
