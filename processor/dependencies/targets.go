package dependencies

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/singleflight"

	"post-publication-combiner/clients"
	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/processor/rules"
)

const (
	// targetLife is how long a target is cached, and so how long a change that no event announces can go unseen. A failure is cached
	// only briefly, to spare the store.
	targetLife       = 2 * time.Second
	failedTargetLife = 250 * time.Millisecond
	// targetOverhead stands for what an entry costs besides its document.
	targetOverhead = 512
)

// target reads a document as its dependants may see it. The row must have been loaded after the caller's edges were stored.
// It fails with rules.ErrLag, when ctx ends, or in an outage where the caller fails fast.
func (g *Graph) target(ctx context.Context, request *Request, row *store.Document) (found rules.TargetDecision, err error) {
	if removed, is := rules.RemovedTarget(row.Memory); is {
		return rules.TargetDecision{Target: removed}, nil
	}
	read := func() (rules.TargetDecision, error) { return g.read(ctx, *request, *row) }
	if request.sharesTargets() {
		found, err = g.targets.get(ctx, row, read)
	} else {
		found, err = read()
	}
	if errors.Is(found.Err, rules.ErrLag) || errors.Is(found.Err, clients.ErrDown) {
		err = found.Err
	}
	if err != nil {
		return found, fmt.Errorf("dependency %s: %w", row.UUID, err)
	}
	return found, nil
}

func (g *Graph) read(ctx context.Context, request Request, row store.Document) (rules.TargetDecision, error) {
	caller := request.Caller
	caller.Memory = g.budget.Lease(budget.Target)
	defer caller.Memory.Release()
	gatherer := request.Sources.About(row.UUID, caller)
	defer gatherer.Close()
	known := rules.Facts{Settings: &request.Sources.Settings, UUID: row.UUID, Trigger: rules.Refresh, Upstream: &gatherer.Upstream}
	found := rules.DecideTarget(row.Memory, known, g.now())
	for found.Need.Fact != rules.NoFact {
		gatherer.Find(ctx, found.Need)
		found = rules.DecideTarget(row.Memory, known, g.now())
	}
	if ctx.Err() != nil || request.DryRun || found.BehindSince.Equal(row.Newest.BehindSince) {
		return found, ctx.Err()
	}
	row.Newest.BehindSince = found.BehindSince
	return found, g.store.NoteLag(ctx, &row)
}

// targetCache lets the dependants of a target share one read of it. An entry's key has the revision of the target's row, so any write
// of that row ends the entry.
type targetCache struct {
	entries *otter.Cache[string, cachedTarget]
	reads   singleflight.Group
	now     func() time.Time
}

type cachedTarget struct {
	rules.TargetDecision
	expires time.Time
}

func newTargetCache(now func() time.Time) *targetCache {
	weigh := func(_ string, entry cachedTarget) uint32 { return uint32(targetOverhead + entry.Document.Size()) }
	return &targetCache{now: now, entries: otter.Must(&otter.Options[string, cachedTarget]{
		MaximumWeight: budget.CacheBytes, Weigher: weigh, Executor: func(upkeep func()) { upkeep() },
	})}
}

func cacheKey(row *store.Document) string {
	return string(row.UUID) + strconv.FormatInt(row.Revision, 36)
}

func (c *targetCache) peek(row *store.Document) (rules.TargetDecision, bool) {
	entry, found := c.entries.GetIfPresent(cacheKey(row))
	return entry.TargetDecision, found && c.now().Before(entry.expires)
}

func (c *targetCache) get(
	ctx context.Context, row *store.Document, read func() (rules.TargetDecision, error),
) (rules.TargetDecision, error) {
	for ctx.Err() == nil {
		if found, cached := c.peek(row); cached {
			return found, nil
		}
		key := cacheKey(row)
		select {
		case shared := <-c.reads.DoChan(key, func() (any, error) { return c.fill(key, read) }):
			if ended := errors.Is(shared.Err, context.Canceled) || errors.Is(shared.Err, context.DeadlineExceeded); !ended {
				return shared.Val.(rules.TargetDecision), shared.Err
			}
		case <-ctx.Done():
		}
	}
	return rules.TargetDecision{}, ctx.Err()
}

func (c *targetCache) fill(key string, read func() (rules.TargetDecision, error)) (rules.TargetDecision, error) {
	found, err := read()
	expires := c.now().Add(targetLife)
	if found.Err != nil {
		expires = c.now().Add(failedTargetLife)
	}
	if !found.LookAgain.IsZero() && found.LookAgain.Before(expires) {
		expires = found.LookAgain
	}
	if err == nil {
		c.entries.Set(key, cachedTarget{found, expires})
	}
	return found, err
}
