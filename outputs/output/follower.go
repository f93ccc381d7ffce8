package output

import (
	"context"
	"sync/atomic"

	"github.com/sirupsen/logrus"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"post-publication-combiner/internal/batch"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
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

	preparations batch.Lanes[*application]
	commits      batch.Lanes[*application]
	renewals     singleflight.Group
}

func (s *Set) newFollower(applier Applier, name string, d Description) *follower {
	f := &follower{
		Applier: applier, Set: s, name: name, description: d,
		log: s.env.Log.WithField("output", name),
	}
	if d.Public && s.env.WholePaidContent {
		f.description.Format = ^d.Format
	}
	f.preparations.Run = f.prepareSome
	f.commits.Run = f.commitSome
	return f
}

// kindOf returns the kind of the jobs that have an output apply a document's row.
func kindOf(output string) queue.Kind { return queue.Kind("apply:" + output) }

func (f *follower) count(outcome string) { f.outcomes.WithLabelValues(f.name, outcome).Inc() }

// Write runs a transaction under the output's lock, so that no replica commits one of the output's messages meanwhile. The
// lock is taken just before the transaction's first statement.
func (e *Env) Write(ctx context.Context, output string, change func(sqldb.Querier) error) error {
	return e.DB.WriteMany(ctx, func(tx sqldb.Querier) error {
		if err := tx.Send(e.DB.Lock("output " + output)...); err != nil {
			return err
		}
		return change(tx)
	})
}
