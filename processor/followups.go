package processor

import (
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/processor/rules"
)

const (
	// weighAfter lets the holds that are found together share one run of the brake.
	weighAfter = 250 * time.Millisecond
)

// followUps is what a round's decisions call for, besides their messages.
type followUps struct {
	// worthSaving is false where the round has learned nothing. Asking about an unknown UUID must not give it a row.
	worthSaving bool
	// withSave is stored with the row, so that a crash cannot lose it. settlement is stored once Kafka has the messages.
	withSave   store.FollowUps
	settlement store.Settlement
}

// job returns a job for the task's document, with the task's transaction id.
func (r *round) job(kind queue.Kind, t *task, after time.Duration) queue.Job {
	return queue.Job{Kind: kind, Key: string(t.UUID), Due: r.Now().Add(after), TransactionID: t.TransactionID}
}

func (r *round) queue(job queue.Job) { r.follow.withSave.Jobs = append(r.follow.withSave.Jobs, job) }

// followUp turns a decision into jobs.
func (r *round) followUp(t *task, d *rules.Decision) {
	if d.Verdict == rules.Wait && t.isFromWorkTopic() {
		r.park(t, d)
	}
	r.noteHold(t, d)
	if d.Removes {
		r.queue(r.job(store.Removal, t, 0))
	}
	if d.NeedsReview {
		r.queue(r.job(store.Review, t, 0))
	}
	if !d.LookAgain.IsZero() {
		r.queue(r.job(store.Timed, t, d.LookAgain.Sub(r.Now())))
	}
	// A recheck that finds nothing new keeps its own schedule, and queues no other recheck.
	if d.NeedsRecheck && (t.job != store.Recheck || d.Message != nil || d.Removes) {
		r.queue(r.recheck(t, d))
	}
	if d.Announces {
		r.announce(t, d)
	}
	if d.Verdict == rules.Show || d.Verdict == rules.Remove {
		r.replaceEdges(t)
	}
	learned := d.Verdict != rules.Wait && (r.row.Revision != 0 || d.Reason != rules.ReasonNothing)
	hasWork := len(r.follow.withSave.Jobs) > 0 || t.isFromWorkTopic()
	if learned || hasWork || d.Memory.Newest != r.loaded.Newest {
		r.follow.worthSaving = true
	}
}

func (r *round) park(t *task, d *rules.Decision) {
	job := r.job(store.Parked, t, rules.RetryAfter(d.Reason, 1))
	job.Distinct = true
	job.Attempts = 1
	job.Error = d.Detail
	job.Cause = string(t.Event.Kind)
	job.Written = t.Event.Written
	job.Payload = t.record
	r.queue(job)
}

// noteHold stores a change that waits for the brake with the row, or ends the document's hold.
func (r *round) noteHold(t *task, d *rules.Decision) {
	follow, now := &r.follow.withSave, r.Now()
	if d.EndsHold {
		follow.Hold = nil
		follow.EndsHold = true
	}
	if d.Hold == nil {
		return
	}
	follow.Hold = &store.Hold{
		Hold: *d.Hold, UUID: t.UUID, Finder: t.foundBy(), TransactionID: t.TransactionID, Since: now, Due: now.Add(rules.RevisitAfter),
	}
	if t.finder.IsFullPass() {
		follow.Hold.NotBefore = time.Time{}
	}
	r.follow.settlement.Jobs = append(r.follow.settlement.Jobs,
		queue.Job{Kind: store.Brake, Key: store.Singleton, Due: now.Add(weighAfter)})
}

// recheck returns the job that looks again later. The job carries an event that the content rule has skipped, since the rule may have
// objected to members that the store strips.
func (r *round) recheck(t *task, d *rules.Decision) queue.Job {
	job := r.job(store.Recheck, t, 0)
	job.Written = job.Due
	job.Due = rules.NextRecheck(job.Written, job.Written)
	if d.Reason == rules.ReasonPolicy && t.Event != nil && d.Memory.Newest.Is(t.Event, r.Now()) {
		job.Payload = t.record
	}
	return job
}

func (r *round) announce(t *task, d *rules.Decision) {
	fanOut := []queue.Job{r.graph.FanOut(t.UUID, t.TransactionID)}
	r.follow.settlement.IfDependedOn = fanOut
	// After a crash, an event is read again, and queues its fan-out again. Any other look would find nothing new the second time, so
	// it queues the fan-out with the save as well.
	if t.Trigger.Headers != rules.OfEvent && d.Memory.Allowed.Digest != r.loaded.Allowed.Digest {
		r.follow.withSave.IfDependedOn = fanOut
	}
}

// replaceEdges has the settle store the edges of the message. It does not do so for a forced message, which must not use up a refresh
// that the combined topic is owed.
func (r *round) replaceEdges(t *task) {
	settlement := &r.follow.settlement
	settlement.Jobs = append(settlement.Jobs, r.resolution.Rereads...)
	// A refresh proves that there are edges, although a crash may have kept the row from saying so.
	mayHaveEdges := r.row.HasEdges || t.Target != ""
	if t.Trigger.Topic == rules.Combined && mayHaveEdges {
		settlement.ReplaceEdges, settlement.Edges = true, r.resolution.Edges
	}
}
