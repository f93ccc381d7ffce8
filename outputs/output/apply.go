package output

import (
	"context"
	"errors"
	"time"

	"github.com/sirupsen/logrus"

	"post-publication-combiner/internal/batch"
	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/tracing"
	"post-publication-combiner/model"
)

const (
	// workFactor is about how many times its size a message takes in memory while an output works on it.
	workFactor = 4
	// prepareSlice is how long prepared messages wait for the rest of their batch.
	prepareSlice = 100 * time.Millisecond
	// commitMessages and commitBytes bound one transaction, during which SQLite takes no other writes.
	commitMessages, commitBytes = 200, 4 * budget.Large
)

// application is a message on its way into one output. The output prepares a change from it, and that change is then committed.
type application struct {
	message *Message
	change  Change
	// problem is why the output rejects the message, or "".
	problem string
	// again lets the application be committed although the follower has applied the same change before.
	again bool
	// alone keeps it out of the follower's batches: it is a removal, which must not wait, or it has failed before and may be slow.
	alone  bool
	memory *budget.Lease
	span   tracing.Span
	// done gets the outcome.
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

// start has an application prepared and committed, and takes over its lease. ctx counts only where it is prepared alone.
func (f *follower) start(ctx context.Context, a *application) {
	headers := a.message.Headers
	a.span = f.env.Tracer.Start("output "+f.name, tracing.Subject{
		Parent: headers.Get(tracing.Header), UUID: string(a.message.UUID), TransactionID: headers.Get(model.HeaderRequestID),
	})
	a.done = make(chan error, 1)
	if !f.preparesAlone(a) {
		f.preparations.Add("", a)
	} else if f.prepare(ctx, a) {
		f.commits.Add("", a)
	}
}

// preparesAlone reports whether an application must not wait for others, or might keep them waiting.
func (f *follower) preparesAlone(a *application) bool {
	if f.description.EveryMessage { // Its messages must keep their order.
		return false
	}
	isLarge := workFactor*a.message.Row.Size > budget.Large
	return a.alone || f.remote || isLarge
}

// prepareSome prepares the applications that have gathered, one after another, and returns those that it has had no time for.
// An output's code and tables then stay in the processor's caches, and its transactions are larger. With all outputs on, that saves
// 7% of an event's CPU time (BenchmarkBacklog).
func (f *follower) prepareSome(waiting []*application) (left []*application) {
	var prepared []*application
	for began := time.Now(); len(waiting) > 0 && time.Since(began) < prepareSlice; waiting = waiting[1:] {
		ctx, cancel := context.WithTimeout(f.open, levelTimeout/2)
		if f.prepare(ctx, waiting[0]) {
			prepared = append(prepared, waiting[0])
		}
		cancel()
	}
	for _, a := range prepared {
		f.commits.Add("", a)
	}
	return waiting
}

// prepare has the output work out an application's change. Where that fails, it ends the application and reports false.
func (f *follower) prepare(ctx context.Context, a *application) (isReady bool) {
	var err error
	a.change, err = f.Apply(ctx, a.message, a.memory)
	if isRejection(err) {
		a.reject(err)
	} else if err != nil {
		f.finish(a, false, err)
		return false
	}
	return true
}

func (a *application) reject(cause error) {
	a.change = nil
	a.problem = cause.Error()
}

// wait returns once the application has been committed, or has failed. If ctx ends first, it may still be committed.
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
	for len(group) > 0 { // A document's second change must read what its first has written.
		count := countDistinct(group)
		if err := f.writeDistinct(tx, group[:count], newer[:count]); err != nil {
			return err
		}
		group, newer = group[count:], newer[count:]
	}
	return nil
}

// countDistinct returns how many applications at the start of a group are of different documents.
func countDistinct(group []*application) int {
	seen := map[model.UUID]bool{}
	for i, a := range group {
		if seen[a.message.UUID] {
			return i
		}
		seen[a.message.UUID] = true
	}
	return len(group)
}

// writeDistinct is write for applications of different documents.
func (f *follower) writeDistinct(tx sqldb.Querier, group []*application, newer []int64) error {
	advances := make([]sqldb.Statement, len(group))
	for i, a := range group {
		advances[i] = f.advancing(a, &newer[i])
	}
	if err := tx.Run(advances...); err != nil {
		return err
	}
	var changes []Change
	for i, a := range group {
		if newer[i] == 0 || len(a.change) == 0 {
			continue
		}
		changes = append(changes, a.change)
		// The first release sent stories during their embargoes, and no message follows when such an embargo ends.
		if f.description.Public {
			ApplyAgain(tx, f.name, a.message.UUID, a.message.Story().Hold.Until)
		}
	}
	return takeSteps(tx, changes)
}

// takeSteps makes changes side by side: see Change.
func takeSteps(tx sqldb.Querier, changes []Change) error {
	for len(changes) > 0 {
		if err := tx.Flush(); err != nil {
			return err
		}
		var unfinished []Change
		for _, change := range changes {
			if err := change[0](tx); err != nil {
				return err
			}
			if len(change) > 1 {
				unfinished = append(unfinished, change[1:])
			}
		}
		changes = unfinished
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
