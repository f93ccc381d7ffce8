package bucket

import (
	"cmp"
	"context"
	"sync"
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
	// The marks of a batch share one commit, and one sync of each folder. The slots hold more marks than there are writers,
	// so that writing goes on while a finished batch commits.
	mirrorSlots, mirrorBatch = 4, 32
	longestBackoff           = 4 * time.Second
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
		Kind: m.Kind(), Slots: mirrorSlots, Batch: mirrorBatch, LongestBackoff: longestBackoff, RepeatIfLost: true,
		Do: func(ctx context.Context, marks []*queue.Job) error { return m.writeBatch(ctx, room, marks) },
	}
}

// written is what has become of one mark.
type written struct {
	removed bool
	// unsynced are the folders that have changed.
	unsynced []string
	err      error
}

// writeBatch retries a mark that fails, and finishes the others.
func (m *Mirror) writeBatch(ctx context.Context, room *semaphore.Weighted, marks []*queue.Job) error {
	outcomes := make([]written, len(marks))
	var writers sync.WaitGroup
	for i, mark := range marks {
		weight := min(max(mark.Size, mirrorBytes/mirrorWriters), mirrorBytes)
		outcomes[i].err = room.Acquire(ctx, weight)
		if outcomes[i].err == nil {
			writers.Go(func() {
				defer room.Release(weight)
				outcomes[i] = m.write(ctx, mark)
			})
		}
	}
	writers.Wait()
	var unsynced []string
	for _, outcome := range outcomes {
		unsynced = append(unsynced, outcome.unsynced...)
	}
	if err := cmp.Or(ctx.Err(), syncFolders(unsynced)); err != nil {
		return err
	}
	for i, mark := range marks {
		if outcomes[i].err != nil {
			m.Queue.Fail(mark, outcomes[i].err, longestBackoff)
		}
	}
	return m.DB.WriteMany(ctx, func(tx sqldb.Querier) error {
		for i, mark := range marks {
			if outcomes[i].err != nil {
				continue
			}
			if err := m.Written(tx, mark.Key, outcomes[i].removed); err != nil {
				return err
			}
		}
		return nil
	})
}

func (m *Mirror) write(ctx context.Context, mark *queue.Job) (w written) {
	files, err := m.Render(m.DB.Read(ctx), mark.Key)
	if err != nil {
		return written{err: err}
	}
	for _, file := range files {
		unsynced, err := putUnsynced(ctx, m.Bucket, file, nil)
		if err != nil {
			w.err = err
			break
		}
		w.unsynced = append(w.unsynced, unsynced...)
		w.removed = w.removed || file.isRemoval()
	}
	return w
}
