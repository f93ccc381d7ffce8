package processor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/time/rate"

	"post-publication-combiner/clients"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
)

// DefaultReindexRate is in documents a second.
const DefaultReindexRate = 500

// listAll queues every document that the database or the document store knows. A second try skips those that are queued.
func (p *Processor) listAll(ctx context.Context, listing *store.Work) error {
	err := p.listKnown(ctx, listing)
	if err == nil {
		err = p.listStored(ctx, listing)
	}
	switch {
	case errors.Is(err, store.ErrCancelled):
		return nil
	case errors.Is(err, clients.ErrNoSuchRoute):
		return p.db.NoteReindex(ctx, "the document store has no /content/__ids, so only the documents that this service knows were sent")
	}
	return err
}

func (p *Processor) listKnown(ctx context.Context, listing *store.Work) error {
	for after := model.UUID(""); ; {
		ids, err := p.db.DocumentsAfter(ctx, after)
		if err != nil || len(ids) == 0 {
			return err
		}
		if err := p.db.QueueListed(ctx, listing, ids); err != nil {
			return err
		}
		after = ids[len(ids)-1]
	}
}

func (p *Processor) listStored(ctx context.Context, listing *store.Work) error {
	if err := p.awaitConfirmed(ctx); err != nil {
		return err
	}
	var page []model.UUID
	queued := time.Now()
	queue := func() error {
		defer func() { page, queued = page[:0], time.Now() }()
		return p.db.QueueListed(ctx, listing, page)
	}
	err := p.upstream.Store.List(ctx, listing.TransactionID, func(id model.UUID) error {
		if page = append(page, id); len(page) < store.PageSize && time.Since(queued) < time.Second {
			return nil
		}
		return queue()
	})
	if err != nil {
		err = fmt.Errorf("the document store's list: %w", err)
	}
	return errors.Join(err, queue())
}

// pace holds a replica to its share of the reindex rate.
type pace struct {
	limiter *rate.Limiter
	updated time.Time
}

// update reads the rate again now and then, since any replica may have been given a new one.
func (p *pace) update(ctx context.Context, db *store.Store, share store.Share) {
	if time.Since(p.updated) < 5*pendingPoll {
		return
	}
	total, err := db.ReindexRate(ctx)
	if err != nil {
		return
	}
	own := float64(total*len(share.Partitions)) / float64(share.Of)
	burst := 1 + int(own*2*pendingPoll.Seconds())
	if p.updated = time.Now(); p.limiter == nil || p.limiter.Limit() != rate.Limit(own) {
		p.limiter = rate.NewLimiter(rate.Limit(own), burst)
	}
}

func (p *pace) allowance() int {
	if p.limiter == nil {
		return 0
	}
	return int(p.limiter.Tokens())
}

func (p *pace) take() bool { return p.limiter != nil && p.limiter.Allow() }
