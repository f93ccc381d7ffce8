package stream

import (
	"context"
	"slices"
	"sync"
	"time"

	"post-publication-combiner/internal/wait"
)

// read keeps one fetch open with each leader. A fetch for each partition would hold a batch in memory for each.
func (c *Consumer) read(stop context.Context, p *progress, w *window) {
	var evicting sync.WaitGroup
	defer evicting.Wait()
	evicting.Go(func() {
		for wait.Sleep(stop, commitInterval) {
			w.evictCrowding(time.Now())
		}
	})
	var cursors []*cursor
	for partition, ledger := range p.ledgers {
		start, _ := ledger.positions()
		cursors = append(cursors, &cursor{partition, start.Offset})
	}
	admit := func(at *cursor, record *Record) error {
		return w.admit(stop, record, func() func() {
			ledger := p.ledgers[at.partition]
			unfinished, replayed := ledger.begin(place{Position{Offset: record.Offset + 1}, noEpoch})
			record.Replayed = replayed
			return func() { ledger.finish(unfinished) }
		})
	}

	for pause := wait.NewBackoff(); stop.Err() == nil; {
		leaders, err := c.Cluster.layout(stop, p.topic)
		if err != nil {
			pause.Sleep(stop)
			continue
		}
		byLeader := map[int32][]*cursor{}
		for _, at := range cursors {
			leader := leaders[at.partition%len(leaders)] // The group may know of a new partition before the cache does.
			byLeader[leader] = append(byLeader[leader], at)
		}
		var fetchers sync.WaitGroup
		for _, led := range byLeader {
			fetchers.Go(func() { c.follow(stop, p, leaders, led, admit) })
		}
		fetchers.Wait()
	}
}

// follow fetches from one leader until the topic's leaders change.
func (c *Consumer) follow(ctx context.Context, p *progress, leaders layout, cursors []*cursor, admit func(*cursor, *Record) error) {
	for pause := wait.NewBackoff(); ctx.Err() == nil; {
		if now, err := c.Cluster.layout(ctx, p.topic); err != nil || !slices.Equal(now, leaders) {
			return
		}
		err := c.Cluster.fetch(ctx, p.topic, cursors, admit)
		for _, at := range cursors {
			p.ledgers[at.partition].reach(place{Position{Offset: at.next}, noEpoch})
		}
		// The broker fills its answer from the first partition on, so each takes its turn at the front.
		cursors = append(cursors[1:], cursors[0])
		if err == nil {
			pause.Reset()
		} else if ctx.Err() == nil {
			c.log().WithError(err).Warn("Cannot fetch records yet")
			pause.Sleep(ctx)
		}
	}
}
