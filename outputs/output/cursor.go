package output

import (
	"context"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/wait"
)

const (
	cursorRest = 250 * time.Millisecond
	// cursorPage is how many jobs a cursor queues at a time. The cursor pauses while that many jobs are waiting.
	cursorPage = 1000
	// cursorDelay keeps a cursor behind the rows that are still being handed to its output.
	cursorDelay = time.Second
	// The replica that started last sets an output's format, and renews that claim every formatRenewal. The claim ends after
	// formatLease without a renewal.
	formatLease, formatRenewal = 30 * time.Second, 5 * time.Second
)

// cursor is one replica's part in a follower's pass over the table. The pass fills an output that is new or whose format has changed.
// Otherwise it finds only the rows whose delivery a crash has cut short.
type cursor struct {
	*follower
	renewed time.Time
	// passable is the last change that the cursor may pass: the head of the table as it was at least cursorDelay ago. nextPassable is
	// the head as it was at the time noted.
	passable, nextPassable int64
	noted                  time.Time
	// sourcesQuiet is when the history and any rebuild were first seen to have finished, or zero. wholeAt is the head of the table
	// once the consumer had read past that time, or nil.
	sourcesQuiet time.Time
	wholeAt      *int64
}

// place is a follower's row in the table cursors.
type place struct {
	position, format int64
	filled           bool
}

func (f *follower) runCursor(ctx context.Context) {
	c := &cursor{follower: f}
	wait.Repeat(ctx, f.log, cursorRest, "follow the table of current messages", c.step)
}

func (c *cursor) step(ctx context.Context) (more bool, err error) {
	at, err := c.place(ctx)
	if err != nil {
		return false, err
	}
	c.outranked.Store(at.format != c.description.Format)
	if c.outranked.Load() {
		return false, nil
	}
	until, err := c.passableHead(ctx)
	if err != nil {
		return false, err
	}
	if at.position < until {
		more, err = c.advance(ctx, at.position, until)
	}
	if more || err != nil || at.filled {
		return more, err
	}
	return false, c.checkFilled(ctx)
}

func (c *cursor) place(ctx context.Context) (place, error) {
	if now := time.Now(); now.Sub(c.renewed) > formatRenewal {
		if err := c.env.DB.CommitOnce(ctx, c.claimingFormat(now)); err != nil {
			return place{}, err
		}
		c.renewed = now
	}
	return readPlace(c.env.DB.Read(ctx), c.name)
}

func (c *cursor) passableHead(ctx context.Context) (int64, error) {
	head, err := c.env.Messages.Head(ctx)
	if err != nil {
		return 0, err
	}
	if c.noted.IsZero() {
		c.nextPassable = head
	}
	if time.Since(c.noted) >= cursorDelay {
		c.passable = c.nextPassable
		c.nextPassable = head
		c.noted = time.Now()
	}
	return min(c.passable, head), nil
}

// advance queues jobs for a page of the rows that the follower lacks, and moves the cursor past them. It pauses while a page of jobs
// is waiting, so the queue stays short however many rows there are.
func (c *cursor) advance(ctx context.Context, from, until int64) (more bool, err error) {
	waiting, err := c.env.Queue.CountFresh(ctx, kindOf(c.name), cursorPage)
	if err != nil {
		return false, err
	}
	if waiting == cursorPage {
		return wait.Sleep(ctx, queue.Poll), nil
	}
	rows, err := c.listLacking(c.env.DB.Read(ctx), from, until, cursorPage)
	if err != nil {
		return false, err
	}
	if more = len(rows) == cursorPage; more {
		until = rows[len(rows)-1].Change
	}
	jobs := make([]queue.Job, len(rows))
	for i, row := range rows {
		jobs[i] = c.job(row.Row, queue.Routine)
		if row.removes {
			jobs[i].Priority = queue.Urgent
		}
	}
	return more, c.env.DB.WriteMany(ctx, func(tx sqldb.Querier) error {
		moved, err := c.move(tx, from, until)
		if moved {
			tx.Defer(queue.Add(jobs...)...)
		}
		return err
	})
}

// checkFilled marks the follower as filled once the table has had every document and the follower has applied them all.
func (c *cursor) checkFilled(ctx context.Context) error {
	if c.wholeAt == nil {
		whole, err := c.isTableWhole(ctx)
		if err != nil || !whole {
			return err
		}
		head, err := c.env.Messages.Head(ctx)
		if err != nil {
			return err
		}
		c.wholeAt = &head
	}
	waiting, err := c.env.Queue.CountFresh(ctx, kindOf(c.name), cursorPage)
	if err != nil || waiting == cursorPage {
		return err
	}
	lacking, err := c.listLacking(c.env.DB.Read(ctx), 0, *c.wholeAt, 1)
	if err != nil || len(lacking) > 0 {
		return err
	}
	return c.env.DB.CommitOnce(ctx, markingFilled(c.name))
}

func (c *cursor) isTableWhole(ctx context.Context) (bool, error) {
	if c.sourcesQuiet.IsZero() {
		rebuilding, err := c.env.Store.IsRebuilding(ctx)
		if err != nil || rebuilding {
			return false, err
		}
		history, err := c.env.Queue.Total(ctx, historyKind)
		if err != nil || history.Count > history.Timers {
			return false, err
		}
		c.sourcesQuiet = time.Now()
	}
	return c.hasReadPast(ctx, c.sourcesQuiet)
}

// Filled reports whether an output has had every document. Until then the output should publish no list of all its documents, since
// readers would take the missing ones for removed.
func (e *Env) Filled(ctx context.Context, output string) (bool, error) {
	at, err := readPlace(e.DB.Read(ctx), output)
	return at.filled, err
}

// AwaitFilled returns once Filled is true, or ctx has ended.
func (e *Env) AwaitFilled(ctx context.Context, output string) {
	for ctx.Err() == nil {
		if filled, _ := e.Filled(ctx, output); filled { // The health checks report a database that is away.
			return
		}
		wait.Sleep(ctx, queue.Poll)
	}
}

// hasReadPast reports whether the consumer has stored every record that was written before a time.
func (s *Set) hasReadPast(ctx context.Context, written time.Time) (bool, error) {
	for _, topic := range s.topics() {
		later, err := s.env.Cluster.SpansSince(ctx, topic, written)
		if err != nil {
			return false, err
		}
		unread, err := s.env.Cluster.Uncommitted(ctx, s.group(), topic)
		if err != nil {
			return false, err
		}
		for partition := range min(len(later), len(unread)) {
			if unread[partition].First < later[partition].First {
				return false, nil
			}
		}
	}
	return true, nil
}
