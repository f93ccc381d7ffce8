package bucket

import (
	"context"
	"errors"
	"slices"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/wait"
)

const (
	watchInterval = 500 * time.Millisecond
	// walkPage is how many names a walk marks at a time, and how many marks must be waiting for it to pause.
	walkPage = 500
	// fingerprintSettling is how long after a change of fingerprint the walk starts once more. By then the last replica with the other
	// fingerprint has either stopped, or has changed the fingerprint back.
	fingerprintSettling = 15 * time.Second
	// The keys of a walk's jobs: the walk itself, whose Cause is its cursor, and the timer that starts it once more.
	walkKey, settlingKey = "", "settling"
)

// Walk marks every name, so that all files are written again. It runs when the fingerprint has changed, when the database has
// gone back in time, and on Rebuild.
//
// A Syncer that has a Walk writes nothing from the moment that the database goes back until it has caught up, since its tables may hold
// content that has been removed since.
type Walk struct {
	// Step passes some names to Syncer.MarkAll, and returns the next step's cursor. The first cursor and the last are "".
	Step func(ctx context.Context, cursor string) (next string, err error)
	// CaughtUp reports whether the tables have everything that happened before a time.
	CaughtUp func(ctx context.Context, since time.Time) (bool, error)
	// Fingerprint returns a digest of everything besides the tables that the files depend on, such as templates. It is nil
	// if they depend on nothing else.
	Fingerprint func(context.Context) (int64, error)
}

// basis is what a Syncer's files depend on besides the rows. The last walk's basis is stored, and is zero before the first walk.
type basis struct {
	era         string
	fingerprint int64
}

var errRewound = errors.New("the database has gone back in time, and has not caught up yet")

func (s *Syncer) walkKind() queue.Kind { return "walk:" + s.Kind }

// permitNow fails while the database has not caught up after a rewind. The permit that it returns fails after the next rewind.
func (s *Syncer) permitNow(ctx context.Context) (permit, error) {
	if s.Walk == nil {
		return always, nil
	}
	stored, err := readBasis(s.DB.Read(ctx), s.Kind)
	if err != nil {
		return nil, err
	}
	inSameEra := func(ctx context.Context) error {
		era, err := s.Era(ctx)
		if err == nil && era != stored.era {
			return errRewound
		}
		return err
	}
	return inSameEra, inSameEra(ctx)
}

// pace takes no jobs from the queue while nothing may be written. It ignores a database error, since leasing the jobs then fails too.
func (s *Syncer) pace(ctx context.Context, _ queue.Share, _ queue.Priority, room int) int {
	if _, err := s.permitNow(ctx); errors.Is(err, errRewound) {
		return 0
	}
	return room
}

func (s *Syncer) bases(ctx context.Context) (stored, current basis, err error) {
	stored, err = readBasis(s.DB.Read(ctx), s.Kind)
	if err != nil {
		return stored, current, err
	}
	current.era, err = s.Era(ctx)
	if err == nil && s.Walk.Fingerprint != nil {
		current.fingerprint, err = s.Walk.Fingerprint(ctx)
	}
	return stored, current, err
}

// watch starts a walk whenever the basis differs from the stored one, until ctx ends.
func (s *Syncer) watch(ctx context.Context) {
	var era string
	noticed := time.Now()
	wait.Repeat(ctx, s.Log, watchInterval, "check whether every file must be written again", func(ctx context.Context) (bool, error) {
		stored, current, err := s.bases(ctx)
		if err != nil || stored == current {
			return false, err
		}
		if current.era != era {
			era, noticed = current.era, time.Now()
		}
		if current.era != stored.era {
			if caughtUp, err := s.Walk.CaughtUp(ctx, noticed); !caughtUp {
				return false, err
			}
		}
		return false, s.DB.Write(ctx, func(tx sqldb.Querier) error { return s.rebase(tx, stored, current) })
	})
}

func (s *Syncer) rebase(tx sqldb.Querier, stored, current basis) error {
	if saved, err := saveBasis(tx, s.Kind, stored, current); !saved {
		return err
	}
	s.Rebuild(tx)
	if stored.fingerprint != current.fingerprint {
		due := time.Now().Add(fingerprintSettling)
		tx.Defer(queue.Add(queue.Job{Kind: s.walkKind(), Key: settlingKey, Due: due, Latest: due.Add(time.Hour)})...)
	}
	return nil
}

// RunSwitchedOff replaces Run on a replica that makes no marks of a kind. It keeps the stored fingerprint at 0, so that any replica which
// does write those files walks them all.
func RunSwitchedOff(ctx context.Context, env Env, kind queue.Kind) {
	wait.Repeat(ctx, env.Log, watchInterval, "note that some files are not kept current", func(ctx context.Context) (bool, error) {
		stored, err := readBasis(env.DB.Read(ctx), kind)
		if err != nil || stored.fingerprint == 0 {
			return false, err
		}
		return false, env.DB.Write(ctx, func(tx sqldb.Querier) error {
			_, err := saveBasis(tx, kind, stored, basis{era: stored.era})
			return err
		})
	})
}

// Rebuild starts the walk from its beginning.
func (s *Syncer) Rebuild(tx sqldb.Querier) {
	tx.Defer(queue.Add(queue.Job{Kind: s.walkKind(), Key: walkKey})...)
}

// Walking reports whether a walk is called for or under way, and gives its cursor.
func (s *Syncer) Walking(ctx context.Context) (cursor string, walking bool, err error) {
	if s.Walk == nil {
		return "", false, nil
	}
	stored, current, err := s.bases(ctx)
	if err != nil || stored != current {
		return "", true, err
	}
	jobs, err := s.Queue.Of(ctx, walkKey, 1, s.walkKind())
	if len(jobs) == 0 {
		return "", false, err
	}
	return jobs[0].Cause, true, nil
}

func (s *Syncer) walker() queue.Worker {
	return queue.Worker{Kind: s.walkKind(), Do: queue.Each(s.step), Slots: 1, LongestBackoff: longestBackoff, Pace: s.pace}
}

func (s *Syncer) step(ctx context.Context, job *queue.Job) error {
	if job.Key == settlingKey {
		return s.Queue.Add(ctx, queue.Job{Kind: s.walkKind(), Key: walkKey})
	}
	next, err := s.Walk.Step(ctx, job.Cause)
	if err == nil && next != "" {
		job.Cause = next
		job.Again(time.Now(), queue.Normal)
	}
	return err
}

// MarkAll marks names for a walk, behind all other marks. It pauses while many are waiting, so the queue stays short.
func (s *Syncer) MarkAll(ctx context.Context, names ...string) error {
	for page := range slices.Chunk(names, walkPage) {
		if err := s.awaitRoom(ctx); err != nil {
			return err
		}
		err := s.DB.WriteMany(ctx, func(tx sqldb.Querier) error {
			for _, name := range page {
				s.Mark(tx, name, queue.Routine, 0)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Syncer) awaitRoom(ctx context.Context) error {
	for {
		marks, err := s.Queue.Total(ctx, s.Kind)
		if err != nil || marks.Count-marks.Timers < walkPage {
			return err
		}
		if !wait.Sleep(ctx, queue.Poll) {
			return ctx.Err()
		}
	}
}
