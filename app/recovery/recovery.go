// Package recovery checks the database against Kafka, so that a database which was lost, swapped or restored from a backup does no
// harm. The database must be the consumer group's own, it gets back the takedowns that it lacks, and nothing is served from it
// until the outputs have caught up.
package recovery

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"

	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/processor/rewind"
)

const (
	rewindCheck  = 2 * time.Second
	catchUpCheck = 200 * time.Millisecond
	// noticeTime is the time within which every running replica notices a rewind.
	noticeTime = rewindCheck + time.Second
)

// Reader is a consumer group that keeps its positions in the database.
type Reader struct{ Group, Topic string }

// ContentStore is the part of the built-in store that is needed here.
type ContentStore interface {
	IsEmpty(ctx context.Context) (bool, error)
	RegainWrites(ctx context.Context, since time.Time) error
}

// Recovery checks one replica's database, at the start and while the replica runs.
type Recovery struct {
	Store     *store.Store
	Cluster   *stream.Cluster
	Kafka     *config.Kafka
	Takedowns *TakedownLog
	// Outputs are the readers whose results the public is served.
	Outputs []Reader
	// Adopt makes this database the group's own, in place of another. Rebuild is then called to fill it.
	Adopt bool
	// AdoptEmptyStore allows the adoption although the built-in store's documents are lost with the old database.
	AdoptEmptyStore bool
	// Content is nil with an outside store.
	Content ContentStore
	Rebuild func(context.Context) error
	Log     logrus.FieldLogger

	// prepared is set once Prepare has succeeded, and behind while the outputs catch up after a rewind.
	prepared, behind atomic.Bool
	// rewound is set while any reader's stored offsets are behind Kafka's. Only checkRewind uses it.
	rewound bool
}

// The reasons for which the service holds back.
var (
	errUnprepared = errors.New("the database has not been held against Kafka since the start")
	errCatchingUp = errors.New("the database has gone back in time, and the outputs are catching up")
)

// Prepare waits for Kafka, and then makes sure that the database may be used.
// It fails with ErrForeignDatabase or ErrEmptyStore, or when ctx ends.
func (r *Recovery) Prepare(ctx context.Context, own ...stream.Topic) error {
	var foreign error
	err := wait.Until(ctx, func() error {
		err := r.prepare(ctx, own)
		if errors.Is(err, ErrForeignDatabase) || errors.Is(err, ErrEmptyStore) {
			foreign, err = err, nil
		}
		return err
	}, func(err error) { r.Log.WithError(err).Warn("Waiting for Kafka") })
	err = errors.Join(err, foreign)
	if err == nil {
		err = r.catchUpNow(ctx)
	}
	r.prepared.Store(err == nil)
	return err
}

func (r *Recovery) prepare(ctx context.Context, own []stream.Topic) error {
	if err := r.Cluster.Ensure(ctx, r.Kafka.CombinedTopic, own...); err != nil {
		return err
	}
	if err := r.claimDatabase(ctx); err != nil {
		return err
	}
	if err := r.Takedowns.Reconcile(ctx); err != nil {
		return err
	}
	return r.checkRewind(ctx)
}

// MaySend fails until Prepare has succeeded.
func (r *Recovery) MaySend() error {
	if !r.prepared.Load() {
		return errUnprepared
	}
	return nil
}

// CatchingUp fails while the outputs may show something that was removed after the database's backup was made.
func (r *Recovery) CatchingUp() error {
	if r.behind.Load() {
		return errCatchingUp
	}
	return nil
}

// MayServe fails while MaySend or CatchingUp does.
func (r *Recovery) MayServe() error { return cmp.Or(r.MaySend(), r.CatchingUp()) }

// catchUpWorker returns the worker that restores, from Kafka, the writes and messages that a rewound database has forgotten.
// Each job lasts at least for the time given.
func (r *Recovery) catchUpWorker(atLeast time.Duration) queue.Worker {
	messages := &rewind.Reader{Store: r.Store, Log: r.Cluster, Kafka: r.Kafka, Now: time.Now}
	catchUp := func(ctx context.Context, job *queue.Job) error {
		r.Log.Warnf("The database has gone back in time, and is regaining what Kafka has had since %s", job.Written.Format(time.RFC3339))
		end := time.Now().Add(atLeast)
		if r.Content != nil {
			if err := r.Content.RegainWrites(ctx, job.Written); err != nil {
				return err
			}
		}
		if err := messages.RegainMessages(ctx, job.Written); err != nil {
			return err
		}
		wait.Sleep(ctx, time.Until(end))
		return nil
	}
	return queue.Worker{Kind: store.CatchUp, Slots: 1, Do: queue.Each(catchUp), LongestBackoff: 5 * time.Second}
}

// catchUpNow finishes any queued catch-up, so that a replica which starts on a restored database does not act on outdated rows.
func (r *Recovery) catchUpNow(ctx context.Context) error {
	if behind, err := r.Store.IsCatchingUp(ctx); err == nil && !behind {
		return nil
	}
	working, stop := context.WithCancel(ctx)
	var worker sync.WaitGroup
	defer worker.Wait()
	defer stop()
	worker.Go(func() { r.Store.Run(working, queue.Everything, r.catchUpWorker(0)) })
	return wait.Until(ctx, func() error { return r.Store.Await(ctx, store.CatchUp, "") }, func(error) {})
}

// WatchRewinds notices a database that goes back in time, and has it catch up, until ctx ends. A catch-up job stays in the queue until
// every replica has noticed. So after a restore, work that must wait for the catch-up sees either the job or CatchingUp at any moment.
func (r *Recovery) WatchRewinds(ctx context.Context) {
	var worker sync.WaitGroup
	defer worker.Wait()
	worker.Go(func() { r.Store.Run(ctx, queue.Everything, r.catchUpWorker(noticeTime)) })
	for pause := catchUpCheck; wait.Sleep(ctx, pause); {
		_ = r.checkRewind(ctx) // The health checks report Kafka or the database being away.
		pause = rewindCheck
		if r.behind.Load() {
			pause = catchUpCheck
		}
	}
}

// isBehind reports whether any reader's offset is lower in the database than in Kafka. An offset is stored before it is committed, and
// isBehind reads Kafka first, so only a rewind of the database can cause that.
func (r *Recovery) isBehind(ctx context.Context, readers ...Reader) (bool, error) {
	for _, reader := range readers {
		committed, err := r.Cluster.StoredCommits(ctx, reader.Group, reader.Topic)
		if err != nil {
			return false, err
		}
		stored, err := r.Store.Positions(ctx, reader.Group, reader.Topic)
		if err != nil {
			return false, err
		}
		for partition, position := range committed {
			if stored[partition].Offset < position.Offset {
				return true, nil
			}
		}
	}
	return false, nil
}

func (r *Recovery) workReader() Reader { return Reader{r.Kafka.WorkTopic(), r.Kafka.WorkTopic()} }

// checkRewind queues a catch-up, once for each rewind, and notes whether the outputs are behind.
func (r *Recovery) checkRewind(ctx context.Context) error {
	behind, err := r.isBehind(ctx, r.Outputs...)
	if err != nil {
		return err
	}
	workIsBehind, err := r.isBehind(ctx, r.workReader())
	if err != nil {
		return err
	}
	rewound := behind || workIsBehind
	if rewound && !r.rewound {
		if err := r.Store.QueueCatchUp(ctx); err != nil {
			return err
		}
	}
	r.rewound = rewound
	switch wasBehind := r.behind.Swap(behind); {
	case behind && !wasBehind:
		r.Log.WithField("catching_up", true).
			Warn("The database has gone back in time. Public routes answer 503 while the outputs catch up")
	case wasBehind && !behind:
		r.Log.WithField("catching_up", false).Info("The outputs have caught up with the database that went back in time")
	}
	return nil
}

// skipHistory copies Kafka's committed offsets into an adopted database, which would otherwise look as if it had been rewound.
func (r *Recovery) skipHistory(ctx context.Context) error {
	for _, reader := range append([]Reader{r.workReader()}, r.Outputs...) {
		committed, err := r.Cluster.StoredCommits(ctx, reader.Group, reader.Topic)
		if err != nil {
			return err
		}
		if _, err := r.Store.SetPositions(ctx, reader.Group, reader.Topic, nil, committed); err != nil {
			return err
		}
	}
	return nil
}
