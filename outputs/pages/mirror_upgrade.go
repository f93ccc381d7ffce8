package pages

import (
	"context"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/outputs/site"
)

// This file is for release 8666825, whose mirror has jobs of its own, another frame and no fronts.
// It can go once no such replica or database is left.

// The jobs of release 8666825 are keyed by a base path, and by the address of one of the site's own files.
const oldPageKind, oldIndexKind queue.Kind = "page-file", "page-index"

// oldReleaseTimeout is how long after its last heartbeat release 8666825 is taken to be running. One of its replicas writes a heartbeat
// every 5 s, and another takes over after 30 s.
const oldReleaseTimeout = 40 * time.Second

func oldMirrorKinds() []queue.Kind { return []queue.Kind{oldPageKind, oldIndexKind} }

// oldWorkers returns the workers that turn release 8666825's jobs into marks.
func (m *mirror) oldWorkers() (workers []queue.Worker) {
	for _, kind := range oldMirrorKinds() {
		workers = append(workers, queue.Worker{Kind: kind, Do: m.markOldJobs, Slots: 1, Batch: walkClaims, LongestBackoff: time.Second})
	}
	return workers
}

func (m *mirror) markOldJobs(ctx context.Context, jobs []*queue.Job) error {
	return m.env.DB.WriteMany(ctx, func(tx sqldb.Querier) error {
		for _, job := range jobs {
			switch {
			case job.Kind == oldPageKind:
				m.markPage(tx, job.Key, job.Priority == queue.Urgent)
			case job.Key == site.HomeURL:
				m.files.Mark(tx, homeFile, job.Priority, 0)
			default:
				m.files.Mark(tx, job.Key, job.Priority, 0)
			}
		}
		return nil
	})
}

func (m *mirror) isBesideOldRelease(ctx context.Context) (bool, error) {
	if !m.env.DB.Postgres() {
		return false, nil
	}
	return m.env.DB.Read(ctx).Exists(`SELECT 1 FROM page_renderer WHERE seen > $1`, time.Now().Add(-oldReleaseTimeout).UnixMicro())
}

// mirroredFronts returns nil if there are no fronts, and while release 8666825 runs, since it presses a removal without telling the mirror.
func (m *mirror) mirroredFronts(ctx context.Context) (site.MirroredFronts, error) {
	if m.fronts() == nil {
		return nil, nil
	}
	if beside, err := m.isBesideOldRelease(ctx); beside || err != nil {
		return nil, err
	}
	return m.fronts(), nil
}

// fingerprint is the walk's Fingerprint. It also changes when release 8666825 has gone, so that the walk adds the fronts and
// replaces the files in the old frame.
func (m *mirror) fingerprint(ctx context.Context) (int64, error) {
	fingerprint, err := m.fixedFingerprint()
	if err != nil {
		return 0, err
	}
	beside, err := m.isBesideOldRelease(ctx)
	if beside {
		return ^fingerprint, err
	}
	return fingerprint, err
}
