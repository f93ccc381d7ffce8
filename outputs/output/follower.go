package output

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"post-publication-combiner/internal/batch"
	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/tracing"
	"post-publication-combiner/model"
)

const (
	// workFactor is about how many times its size a message takes in memory while an output works on it.
	workFactor = 4
	// preparers is how many small messages an output works on at a time. The memory budget bounds the large messages.
	preparers = 8
	// commitMessages and commitBytes bound one transaction, during which SQLite takes no other writes.
	commitMessages, commitBytes = 200, 4 * budget.Large
)

// The values of the label outcome of combiner_output_messages_total.
const (
	outcomeApplied     = "applied"
	outcomeRejected    = "rejected"
	outcomeSuperseded  = "superseded"
	outcomeUnreadable  = "unreadable"
	outcomeUnversioned = "unversioned"
)

// follower keeps one output, or one receiver, in step with the table of current messages.
//
// A follower that is keeping up, or "level", is handed each message as it is stored (consume.go). For every other row it gets a job
// (jobs.go): from the consumer, from a removal, or from its cursor, which passes over the whole table (cursor.go).
type follower struct {
	Applier
	*Set
	name        string
	description Description
	log         logrus.FieldLogger
	// remote is set for a receiver. A receiver only ever gets jobs, so the consumer never waits for it.
	remote bool

	// lagging is set when the follower has not taken a message in time, and cleared when it has done a job quickly.
	lagging atomic.Bool
	// outranked is set while a replica that started later has another format. That replica does the follower's work.
	outranked atomic.Bool
	// failures counts the documents in a row that have failed at their first try.
	failures atomic.Int64

	// largeRequests is nil unless the follower is a receiver: see reserveRequest.
	largeRequests *semaphore.Weighted

	preparing *semaphore.Weighted
	commits   batch.Lanes[*application]
	renewals  singleflight.Group
}

func (s *Set) newFollower(applier Applier, name string, d Description) *follower {
	f := &follower{
		Applier: applier, Set: s, name: name, description: d,
		log: s.env.Log.WithField("output", name), preparing: semaphore.NewWeighted(preparers),
	}
	if d.Public && s.env.WholePaidContent {
		f.description.Format = ^d.Format
	}
	f.commits.Run = f.commitSome
	return f
}

// kindOf returns the kind of the jobs that have an output apply a document's row.
func kindOf(output string) queue.Kind { return queue.Kind("apply:" + output) }

func (f *follower) count(outcome string) { f.outcomes.WithLabelValues(f.name, outcome).Inc() }

// application is a message that an output has prepared, on its way to a commit.
type application struct {
	message *Message
	change  Change
	// problem is why the output rejects the message, or "".
	problem string
	// again lets the application be committed although the follower has applied the same change before.
	again  bool
	memory *budget.Lease
	span   tracing.Span
	// done gets the outcome of the commit.
	done chan error
}

// lease returns the memory that the follower needs for a message of some size.
func (f *follower) lease(ctx context.Context, size int64, urgent bool) (*budget.Lease, error) {
	newLease := f.env.Budget.Lease
	if urgent {
		newLease = f.env.Budget.UrgentLease
	}
	memory := newLease(budget.Output)
	if err := memory.Grow(ctx, workFactor*size); err != nil {
		memory.Release()
		return nil, err
	}
	return memory, nil
}

// start prepares an application, and hands it in to be committed. It takes over the application's lease.
func (f *follower) start(ctx context.Context, a *application) error {
	headers := a.message.Headers
	a.span = f.env.Tracer.Start("output "+f.name, tracing.Subject{
		Parent: headers.Get(tracing.Header), UUID: string(a.message.UUID), TransactionID: headers.Get(model.HeaderRequestID),
	})
	var err error
	a.change, err = f.prepare(ctx, a)
	if isRejection(err) {
		a.reject(err)
	} else if err != nil {
		a.memory.Release()
		a.span.End(err)
		return err
	}
	a.done = make(chan error, 1)
	f.commits.Add("", a)
	return nil
}

func (f *follower) prepare(ctx context.Context, a *application) (Change, error) {
	if isSmall := workFactor*a.message.Row.Size <= budget.Large; isSmall && !f.remote {
		if err := f.preparing.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer f.preparing.Release(1)
	}
	return f.Apply(ctx, a.message, a.memory)
}

func (a *application) reject(cause error) {
	a.change = nil
	a.problem = cause.Error()
}

// wait returns once the application has been committed. If ctx ends first, it may still be.
func (a *application) wait(ctx context.Context) error {
	if len(a.done) > 0 {
		return <-a.done
	}
	select {
	case err := <-a.done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// commitSome commits as many of the applications that have gathered as fit into one transaction, and returns the others.
func (f *follower) commitSome(waiting []*application) (left []*application) {
	count := 0
	for size := int64(0); count < min(len(waiting), commitMessages) && size < commitBytes; count++ {
		size += waiting[count].message.Row.Size
	}
	defer batch.Linger(time.Now(), count)
	f.commit(waiting[:count])
	return waiting[count:]
}

func (f *follower) commit(group []*application) {
	newer := make([]int64, len(group))
	err := f.env.Write(f.open, f.name, func(tx sqldb.Querier) error { return f.write(tx, group, newer) })
	isDocumentsFault := isRejection(err) || f.env.DB.Permanent(err)
	switch {
	case isDocumentsFault && len(group) > 1:
		for _, a := range group {
			f.commit([]*application{a})
		}
	case isDocumentsFault && group[0].problem == "":
		group[0].reject(err)
		f.commit(group)
	default:
		for i, a := range group {
			f.finish(a, newer[i] > 0, err)
		}
	}
}

// write records each message's version and makes its change, unless the output has had a later message. It sets newer[i] above zero
// for each application that it has made.
func (f *follower) write(tx sqldb.Querier, group []*application, newer []int64) error {
	statements := make([]sqldb.Statement, len(group))
	for i, a := range group {
		statements[i] = f.advancing(a, &newer[i])
	}
	if err := tx.Run(statements...); err != nil {
		return err
	}
	for i, a := range group {
		if newer[i] == 0 || a.change == nil {
			continue
		}
		if err := a.change(tx); err != nil {
			return err
		}
		// The first release sent stories during their embargoes, and no message follows when such an embargo ends.
		if f.description.Public {
			ApplyAgain(tx, f.name, a.message.UUID, a.message.Story().Hold.Until)
		}
	}
	return nil
}

func (f *follower) finish(a *application, newer bool, err error) {
	a.memory.Release()
	outcome := outcomeApplied
	switch {
	case !newer:
		outcome = outcomeSuperseded
	case a.problem != "":
		outcome = outcomeRejected
	}
	if err == nil {
		f.count(outcome)
	}
	if err == nil && outcome == outcomeRejected {
		fields := logrus.Fields{"uuid": a.message.UUID, "transaction_id": a.message.Headers.Get(model.HeaderRequestID)}
		f.log.WithError(errors.New(a.problem)).WithFields(fields).Warn("The output cannot use this message, and keeps its last good result")
	}
	a.span.Set("outcome", outcome)
	a.span.End(err)
	a.done <- err
}

// Write runs a transaction under the output's lock, so that no replica commits one of the output's messages meanwhile.
func (e *Env) Write(ctx context.Context, output string, change func(sqldb.Querier) error) error {
	return e.DB.WriteMany(ctx, func(tx sqldb.Querier) error {
		if err := tx.Run(e.DB.Lock("output " + output)...); err != nil {
			return err
		}
		return change(tx)
	})
}
