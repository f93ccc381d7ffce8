// Package passes looks at many documents that nothing has announced: a reindex, which sends each again, and the audit,
// which repairs those that differ from upstream. It also makes the changes that the brake has let through.
package passes

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/time/rate"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/processor"
	"post-publication-combiner/processor/facts"
	"post-publication-combiner/processor/rules"
)

// DefaultRate is the default rate of a reindex or a full audit, in documents a second.
const DefaultRate = 500

// Lister is a document store that can list its documents. List returns how many entries of the list name no document.
type Lister interface {
	List(ctx context.Context, transactionID string, visit func(model.UUID) error) (unreadable int, err error)
}

// Passes runs this replica's reindex and audit jobs.
type Passes struct {
	Store     *store.Store
	Processor *processor.Processor
	Lister    Lister
	// AuditRate is the background audit's rate, in documents a second. 0 turns that audit off.
	AuditRate float64
	// PolicyAt returns a client of another policy agent. PolicyRevision returns the revision that the service's own agent has loaded,
	// and is nil if there is no agent.
	PolicyAt       func(address string) facts.Policy
	PolicyRevision func(context.Context) (string, error)
	// OutputBehind returns the name of an output that should have a document's last message by now and lacks it, or "".
	OutputBehind func(context.Context, *store.Document) (string, error)
	Log          logrus.FieldLogger

	schedule auditSchedule
}

// Workers returns the workers for the passes' jobs.
func (p *Passes) Workers() []queue.Worker {
	auditRate := func(ctx context.Context) (float64, error) {
		pass, err := p.Store.AuditPass(ctx)
		return float64(pass.Rate), err
	}
	reindexRate := func(ctx context.Context) (float64, error) {
		perSecond, err := p.Store.ReindexRate(ctx)
		return float64(perSecond), err
	}
	workers := []queue.Worker{
		{Kind: store.ListForReindex, Slots: 1, Do: queue.Each(p.listForReindex)},
		{Kind: store.Reindex, Slots: 512, Do: queue.Each(p.reindex), Pace: paced(reindexRate), Cancellable: true},
		{Kind: store.ListForAudit, Slots: 1, Do: queue.Each(p.listForAudit)},
		{Kind: store.Audit, Slots: 256, Do: queue.Each(p.audit), Pace: paced(auditRate), Cancellable: true},
		{Kind: store.ScheduleAudit, Slots: 1, Do: queue.Each(p.scheduleAudit)},
		{Kind: store.BackgroundAudit, Slots: 32, Do: queue.Each(p.audit)},
		{Kind: store.Released, Slots: 128, Do: queue.Each(p.release)},
	}
	for i := range workers {
		workers[i].LongestBackoff = rules.LongestRetry
	}
	return workers
}

// Start queues the jobs that run for as long as the service does.
func (p *Passes) Start(ctx context.Context) error {
	return p.Store.Add(ctx, queue.Job{Kind: store.ScheduleAudit, Key: store.Singleton})
}

// paced returns a queue.Worker's Pace, which limits a replica to its share of a total rate. The rate is read each time, since an operator
// may change it through any replica.
func paced(total func(context.Context) (perSecond float64, err error)) func(context.Context, queue.Share, queue.Priority, int) int {
	var mu sync.Mutex
	var limiter *rate.Limiter
	return func(ctx context.Context, share queue.Share, _ queue.Priority, room int) int {
		perSecond, err := total(ctx)
		if err != nil {
			return 0
		}
		mu.Lock()
		defer mu.Unlock()
		own := perSecond * float64(len(share.Partitions)) / float64(share.Of)
		if limiter == nil || limiter.Limit() != rate.Limit(own) {
			limiter = rate.NewLimiter(rate.Limit(own), 1+int(own*2*queue.Poll.Seconds()))
		}
		allowed := min(room, int(limiter.Tokens()))
		limiter.AllowN(time.Now(), allowed)
		return allowed
	}
}

// eachKnown pages through the documents that have a row.
func (p *Passes) eachKnown(ctx context.Context, visit func([]model.UUID) error) error {
	for after := model.UUID(""); ; {
		ids, err := p.Store.DocumentsAfter(ctx, after)
		if err != nil || len(ids) == 0 {
			return err
		}
		if err := visit(ids); err != nil {
			return err
		}
		after = ids[len(ids)-1]
	}
}

// eachListed pages through the document store's list, and stores in a pass's tallies how many entries were readable and how many not.
func (p *Passes) eachListed(ctx context.Context, pass queue.Kind, transactionID string, visit func([]model.UUID) error) error {
	var page []model.UUID
	visited, listed := time.Now(), 0
	unreadable, err := p.Lister.List(ctx, transactionID, func(id model.UUID) error {
		listed++
		page = append(page, id)
		if len(page) < store.PageSize && time.Since(visited) < time.Second {
			return nil
		}
		full := page
		page, visited = nil, time.Now()
		return visit(full)
	})
	if err != nil {
		err = fmt.Errorf("the document store's list: %w", err)
	}
	return errors.Join(err, visit(page),
		p.Store.SetTally(ctx, pass, store.Unreadable, unreadable), p.Store.SetTally(ctx, pass, store.Listed, listed))
}

// finish reschedules a job whose look has to be repeated, and reports whether the look came to a verdict. A store that is behind does not
// count as a failure of the job.
func (p *Passes) finish(job *queue.Job, d *rules.Decision) (decided bool) {
	if d.Reason == rules.ReasonLag {
		job.Again(time.Now().Add(rules.RetryAfter(d.Reason, 2)), queue.Normal)
	} else {
		p.Processor.Reschedule(job, d)
	}
	return !job.Stays()
}
