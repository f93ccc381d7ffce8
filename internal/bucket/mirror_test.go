package bucket_test

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/test/testbed"
)

// mirrored is a folder that a mirror keeps as wanted says.
type mirrored struct {
	*testing.T
	bucket.Mirror
	wanted sync.Map
}

// newMirrored calls rendered between reading what a file should be and writing it.
func newMirrored(t *testing.T, rendered func(name string) error) *mirrored {
	t.Parallel()
	db, m := testbed.Database(t), &mirrored{T: t}
	m.Mirror = bucket.Mirror{
		Name: "test", DB: db, Queue: queue.New(db, testbed.QuietLog()), Bucket: testbed.Bucket(t, "file://"+t.TempDir()+"?metadata=skip&no_tmp_dir=1"),
		Written: func(sqldb.Querier, string, bool) error { return nil },
		Render: func(_ sqldb.Querier, name string) ([]bucket.File, error) {
			body, _ := m.wanted.Load(name)
			return []bucket.File{{Key: name, Body: body.([]byte)}}, rendered(name)
		},
	}
	var running sync.WaitGroup
	running.Go(func() { m.Queue.Run(t.Context(), queue.Everything, m.Worker()) })
	t.Cleanup(running.Wait)
	return m
}

func (m *mirrored) set(name string, body []byte) {
	m.wanted.Store(name, body)
	require.NoError(m, m.DB.Write(m.Context(), func(tx sqldb.Querier) error { return m.Mark(tx, name, queue.Normal, len(body)) }))
}

// read waits for the name's mark first.
func (m *mirrored) read(name string) []byte {
	require.NoError(m, m.Await(m.Context(), name))
	body, _, err := bucket.Read(m.Context(), m.Bucket, name, 100)
	require.NoError(m, err)
	return body
}

func TestARemovalDuringAWriteIsCarriedOutToo(t *testing.T) {
	begun, thawed := make(chan struct{}, 2), make(chan struct{})
	m := newMirrored(t, func(string) error {
		begun <- struct{}{}
		<-thawed
		return nil
	})
	m.set("a", []byte("taken down"))
	<-begun
	m.set("a", nil)
	close(thawed)
	<-begun
	assert.Nil(t, m.read("a"))
}

func TestNamesThatKeepFailingHoldUpNoOtherAndAreNotLost(t *testing.T) {
	var mended atomic.Bool
	m := newMirrored(t, func(name string) error {
		if name != "good" && !mended.Load() {
			return errors.New("denied")
		}
		return nil
	})
	const bad = 130 // More than are worked on at once.
	for i := range bad {
		m.set(fmt.Sprint("bad/", i), []byte("x"))
	}
	m.set("good", []byte("y"))
	assert.Equal(t, "y", string(m.read("good")))
	mended.Store(true)
	require.NoError(t, m.Await(t.Context(), ""))
	keys, err := bucket.Keys(t.Context(), m.Bucket, "bad/")
	require.NoError(t, err)
	assert.Len(t, keys, bad)
}
