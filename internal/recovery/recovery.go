// Package recovery holds the database against what Kafka remembers, so that one which has been lost, swapped or restored
// from a backup does no harm: it must be the group's own, it gets back the takedowns that it lacks, and nothing is
// served from it until the outputs have caught up.
package recovery

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"

	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/internal/wait"
)

const (
	rewindCheck  = 2 * time.Second
	catchUpCheck = 200 * time.Millisecond
)

// Reader is a consumer group that keeps its positions in the database.
type Reader struct{ Group, Topic string }

// Recovery is one replica's.
type Recovery struct {
	Store     *store.Store
	Cluster   *stream.Cluster
	Kafka     *config.Kafka
	Takedowns *TakedownLog
	// Outputs are the readers whose results the public is served.
	Outputs []Reader
	// Adopt makes a database the group's own, and Rebuild then fills it.
	Adopt   bool
	Rebuild func(context.Context) error
	Log     logrus.FieldLogger

	prepared, behind atomic.Bool
}

// The reasons for which the service holds back.
var (
	errUnprepared = errors.New("the database has not been held against Kafka since the start")
	errCatchingUp = errors.New("the database has gone back in time, and the outputs are catching up")
)

// Prepare waits for Kafka, and then makes sure that the database may be used. It fails with ErrForeignDatabase, or when ctx ends.
func (r *Recovery) Prepare(ctx context.Context, own ...stream.Topic) error {
	var foreign error
	err := wait.Until(ctx, func() error {
		err := r.prepare(ctx, own)
		if errors.Is(err, ErrForeignDatabase) {
			foreign, err = err, nil
		}
		return err
	}, func(err error) { r.Log.WithError(err).Warn("Waiting for Kafka") })
	err = errors.Join(err, foreign)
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

// MayServe fails while either of those does.
func (r *Recovery) MayServe() error { return cmp.Or(r.MaySend(), r.CatchingUp()) }

// WatchRewinds runs until ctx ends.
func (r *Recovery) WatchRewinds(ctx context.Context) {
	for pause := catchUpCheck; len(r.Outputs) > 0 && wait.Sleep(ctx, pause); {
		_ = r.checkRewind(ctx) // The health checks report Kafka or the database being away.
		pause = rewindCheck
		if r.behind.Load() {
			pause = catchUpCheck
		}
	}
}

// checkRewind reads Kafka first. A position is stored in the database before it is committed, so it can be lower there only after a rewind.
func (r *Recovery) checkRewind(ctx context.Context) error {
	behind := false
	for _, reader := range r.Outputs {
		committed, err := r.Cluster.Mirrored(ctx, reader.Group, reader.Topic)
		if err != nil {
			return err
		}
		stored, err := r.Store.Positions(ctx, reader.Group, reader.Topic)
		if err != nil {
			return err
		}
		for partition, position := range committed {
			behind = behind || stored[partition].Offset < position.Offset
		}
	}
	if r.behind.Swap(behind) != behind {
		r.Log.WithField("catching_up", behind).Warn("The database has gone back in time. Public routes answer 503 while the outputs catch up")
	}
	return nil
}

// skipHistory keeps an adopted database from being taken for one that has been rewound to the beginning.
func (r *Recovery) skipHistory(ctx context.Context) error {
	for _, reader := range append([]Reader{{r.Kafka.WorkTopic(), r.Kafka.WorkTopic()}}, r.Outputs...) {
		committed, err := r.Cluster.Mirrored(ctx, reader.Group, reader.Topic)
		if err != nil {
			return err
		}
		if _, err := r.Store.SetPositions(ctx, reader.Group, reader.Topic, nil, committed); err != nil {
			return err
		}
	}
	return nil
}
