package simulation

import (
	"cmp"
	"context"
	"slices"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
)

// jobQueue stands in for queue.Queue. Its jobs merge, and are leased, as that one's are.
type jobQueue struct {
	*world
	jobs []*queuedJob
	// leased finds the row of a job that a worker has been given.
	leased map[*queue.Job]*queuedJob
	leases int
}

type queuedJob struct {
	queue.Job
	// stamp counts how often it has been added, and lease is 0 while it waits.
	stamp, lease int
}

func (q *jobQueue) add(jobs ...queue.Job) {
	for _, job := range jobs {
		job.Due = cmp.Or(job.Due, time.Now())
		job.Latest = later(job.Latest, job.Due)
		job.Since, job.Size = time.Now(), int64(len(job.Payload))
		i := slices.IndexFunc(q.jobs, func(known *queuedJob) bool {
			return !job.Distinct && known.Kind == job.Kind && known.Key == job.Key
		})
		if i < 0 {
			i = len(q.jobs)
			q.jobs = append(q.jobs, &queuedJob{Job: job})
		} else {
			q.jobs[i].merge(job)
		}
		q.schedule(q.jobs[i])
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (j *queuedJob) merge(job queue.Job) {
	if job.Payload == nil {
		job.Payload, job.Size = j.Payload, j.Size
	}
	job.Since = j.Since
	if j.Latest.Before(job.Due) {
		job.Due = j.Latest
	}
	if j.Latest.Before(job.Latest) {
		job.Latest = j.Latest
	}
	j.Job = job
	j.stamp++
}

func (q *jobQueue) payload(job *queue.Job) []byte {
	if row := q.leased[job]; slices.Contains(q.jobs, row) {
		return row.Payload
	}
	return nil
}

// schedule starts a job at its time, unless that has changed by then.
func (q *jobQueue) schedule(row *queuedJob) {
	delay := max(q.untilDue(row), 0) + between(q.dice(string(row.Kind), row.Key, row.TransactionID), 1, queue.Poll)
	if row.Kind == store.WatchLateWrites || row.Kind == store.Brake { // These run all the time, and would take most of a history's steps.
		delay += 4 * time.Second
	}
	due := row.Due
	q.after(delay, func() {
		switch {
		case row.lease != 0 || !row.Due.Equal(due) || !slices.Contains(q.jobs, row):
		case q.untilDue(row) > 0: // It has another owner now.
			q.schedule(row)
		default:
			q.run(row)
		}
	})
}

func (q *jobQueue) untilDue(row *queuedJob) time.Duration {
	return row.Due.Sub(q.owner(row.Key).processor.Now())
}

func (q *jobQueue) run(row *queuedJob) {
	q.leases++
	lease, stamp, job := q.leases, row.stamp, row.Job
	row.lease, row.Latest = lease, time.Now().Add(1000*time.Hour)
	q.leased[&job] = row
	owner := q.owner(row.Key)
	q.assign(owner, row.Kind, lease, func(ctx context.Context) {
		// Two copies of one event are due together, and would otherwise race for their document.
		if q.pause(ctx, "lease") != nil {
			return
		}
		err := owner.workers[job.Kind].Do(ctx, []*queue.Job{&job})
		if err != nil && !job.Stays() {
			job.Retry(time.Now().Add(queue.Backoff(job.Attempts+1, time.Minute)), err)
		}
		_ = q.request(ctx, "finish", func() { // After a crash, the lease runs out.
			if row.lease == lease {
				q.finish(row, &job, stamp)
			}
		})
	}, func() {
		if row.lease == lease {
			row.lease, row.Latest = 0, row.Due
			q.schedule(row)
		}
	})
}

func (q *jobQueue) finish(row *queuedJob, job *queue.Job, stamp int) {
	row.lease = 0
	switch {
	case row.stamp != stamp:
	case job.Stays():
		row.Due, row.Latest, row.Attempts, row.Error = job.Due, job.Due, job.Attempts, job.Error
	default:
		q.jobs = slices.DeleteFunc(q.jobs, func(known *queuedJob) bool { return known == row })
		return
	}
	q.schedule(row)
}
