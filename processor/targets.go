package processor

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"post-publication-combiner/clients"
	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
)

const (
	// targetLife bounds how long a change that no event announces can go unseen. A doubtful answer is kept only to spare the store.
	targetLife         = 2 * time.Second
	doubtfulTargetLife = 250 * time.Millisecond
	targetCacheBytes   = 8 << 20
	// targetOverhead stands for what an entry costs besides its document.
	targetOverhead = 512
)

// target is a dependency as it was read.
type target struct {
	model.Target
	// failure is why it is unavailable.
	failure error
	guessed bool
}

func (t target) doubtful() bool { return t.guessed || t.failure != nil }

// target reads a document as its dependants may see it. row must have been loaded after the caller's edges were stored.
// It fails with errLagging, when ctx ends, or in an outage where the caller is impatient.
func (p *Processor) target(ctx context.Context, caller clients.Caller, row store.Document) (target, error) {
	if row.Takedown&store.WholeDocument != 0 {
		return target{Target: model.Target{Status: model.StatusWithheld}}, nil
	}
	read := func() (target, error) {
		caller.Memory = p.targets.reading.Lease()
		defer caller.Memory.Release()
		return p.readTarget(ctx, caller, &row)
	}
	if caller.Impatient {
		return read()
	}
	return p.targets.get(ctx, targetKey{row.UUID, row.Revision}, read)
}

func (p *Processor) readTarget(ctx context.Context, caller clients.Caller, row *store.Document) (found target, err error) {
	if err := p.awaitConfirmed(ctx); err != nil {
		return found, err
	}
	found.Status = model.StatusMissing
	document, _, err := p.readContent(ctx, caller, row.UUID)
	if err == nil {
		if found.guessed, err = p.judgeFreshness(ctx, row, document); err != nil {
			return found, fmt.Errorf("dependency %s: %w", row.UUID, err)
		}
	}
	if document != nil {
		var decision clients.Decision
		if decision, err = p.upstream.Policy.JudgeDocument(ctx, caller, document.Raw); decision.Skip {
			found.Status = model.StatusWithheld
		} else if p.validate(document) != nil {
			found.Status = model.StatusUnavailable // Its next event is what can mend that.
		} else {
			found.Target = model.Target{Status: model.StatusOK, Document: document}
		}
	}
	if err == nil {
		if row.Takedown&store.RecipesOnly != 0 {
			found.Document = found.Document.WithoutRecipes()
		}
		return found, nil
	}
	if ctx.Err() != nil || errors.Is(err, clients.ErrDown) {
		return target{}, fmt.Errorf("dependency %s: %w", row.UUID, err)
	}
	return target{Target: model.Target{Status: model.StatusUnavailable}, failure: err}, nil
}

// targetCache lets a fan-out read its target once. An entry serves only while the target's row is unchanged.
type targetCache struct {
	// reading bounds the answers that are on their way.
	reading *budget.Budget

	mu      sync.Mutex
	entries map[targetKey]*cachedTarget
	// order has the finished entries, oldest first, and size what they cost.
	order []*cachedTarget
	size  int
}

type targetKey struct {
	id       model.UUID
	revision int64
}

type cachedTarget struct {
	key     targetKey
	done    chan struct{}
	target  target
	err     error
	expires time.Time
	size    int
}

func newTargetCache() *targetCache {
	return &targetCache{reading: budget.New(targetCacheBytes), entries: map[targetKey]*cachedTarget{}}
}

func (c *targetCache) get(ctx context.Context, key targetKey, read func() (target, error)) (target, error) {
	for {
		entry, mine := c.claim(key)
		if mine {
			entry.target, entry.err = read()
			c.keep(entry)
			return entry.target, entry.err
		}
		select {
		case <-entry.done:
			if entry.err == nil || errors.Is(entry.err, errLagging) { // Any other error is the end of the reader's own context.
				return entry.target, entry.err
			}
		case <-ctx.Done():
			return target{}, ctx.Err()
		}
	}
}

func (c *targetCache) claim(key targetKey) (entry *cachedTarget, mine bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry := c.entries[key]; entry != nil && (entry.expires.IsZero() || time.Now().Before(entry.expires)) {
		return entry, false
	}
	c.entries[key] = &cachedTarget{key: key, done: make(chan struct{})}
	return c.entries[key], true
}

func (c *targetCache) keep(entry *cachedTarget) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer close(entry.done)
	now := time.Now()
	entry.expires, entry.size = now, targetOverhead
	switch {
	case entry.err == nil && !entry.target.doubtful():
		entry.expires = now.Add(targetLife)
	case entry.err == nil || errors.Is(entry.err, errLagging):
		entry.expires = now.Add(doubtfulTargetLife)
	}
	if entry.target.Document != nil {
		entry.size += len(entry.target.Document.Raw)
	}
	c.order, c.size = append(c.order, entry), c.size+entry.size
	for len(c.order) > 1 && (c.size > targetCacheBytes || now.After(c.order[0].expires)) {
		oldest := c.order[0]
		c.order[0], c.order, c.size = nil, c.order[1:], c.size-oldest.size
		if c.entries[oldest.key] == oldest {
			delete(c.entries, oldest.key)
		}
	}
}
