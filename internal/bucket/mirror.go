package bucket

import (
	"context"
	"time"

	"gocloud.dev/blob"
	"golang.org/x/sync/semaphore"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
)

const (
	// Writers share mirrorBytes. Each takes at least a sixteenth, and a larger file goes alone.
	mirrorBytes   = 8 << 20
	mirrorWriters = 16
	// mirrorSlots is more than the writers, so that those go on while finished jobs wait for their commits.
	mirrorSlots    = 128
	longestBackoff = 4 * time.Second
)

// Mirror keeps files of a bucket as some tables say they should be. Their owner marks a name in the transaction that
// changes what it stands for, and any replica renders and writes its files. A mark is a job, and stays until they are durable.
type Mirror struct {
	// Name tells its marks from other mirrors'. It is stored.
	Name   string
	DB     *sqldb.DB
	Queue  *queue.Queue
	Bucket *blob.Bucket
	// Render gives a name's files as they should be now. One without a body is removed.
	Render func(q sqldb.Querier, name string) ([]File, error)
	// Written runs in a transaction, once the bucket shows what Render gave.
	Written func(tx sqldb.Querier, name string, removed bool) error
}

// Kind is that of its marks in the queue.
func (m *Mirror) Kind() queue.Kind { return queue.Kind("file:" + m.Name) }

// Mark asks for a name's files, of about size bytes, to be written.
func (m *Mirror) Mark(tx sqldb.Querier, name string, priority queue.Priority, size int) error {
	return queue.AddIn(tx, queue.Job{Kind: m.Kind(), Key: name, Priority: priority, Size: int64(size)})
}

// Await returns once the bucket shows the names with a prefix that are marked now.
func (m *Mirror) Await(ctx context.Context, prefix string) error {
	return m.Queue.Await(ctx, m.Kind(), prefix)
}

// Worker writes the files.
func (m *Mirror) Worker() queue.Worker {
	room := semaphore.NewWeighted(mirrorBytes)
	return queue.Worker{
		Kind: m.Kind(), Slots: mirrorSlots, LongestBackoff: longestBackoff, RepeatIfLost: true,
		Do: queue.Each(func(ctx context.Context, mark *queue.Job) error {
			removed, err := m.write(ctx, room, mark)
			if err != nil {
				return err
			}
			return m.DB.Write(ctx, func(tx sqldb.Querier) error { return m.Written(tx, mark.Key, removed) })
		}),
	}
}

func (m *Mirror) write(ctx context.Context, room *semaphore.Weighted, mark *queue.Job) (removed bool, err error) {
	weight := min(max(mark.Size, mirrorBytes/mirrorWriters), mirrorBytes)
	if err := room.Acquire(ctx, weight); err != nil {
		return false, err
	}
	defer room.Release(weight)
	files, err := m.Render(m.DB.Read(ctx), mark.Key)
	for i := 0; i < len(files) && err == nil; i++ {
		removed = removed || files[i].Body == nil
		err = Put(ctx, m.Bucket, files[i])
	}
	return removed, err
}
