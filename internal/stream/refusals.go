package stream

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
)

// sessionTimeouts are tried in turn until the broker accepts one. A refusal does not name the broker's group.min.session.timeout.ms
// and group.max.session.timeout.ms, and reading those settings needs a right on the cluster.
var sessionTimeouts = func() (timeouts []time.Duration) {
	for _, seconds := range []time.Duration{10, 12, 15, 20, 25, 30, 40, 45, 50, 60, 90, 120, 180, 240, 300, 600, 900, 1800, 9, 8, 7, 6, 5,
		3} {
		timeouts = append(timeouts, seconds*time.Second)
	}
	return timeouts
}()

// refusal is why the broker has not let a consumer join its group, and since when.
type refusal struct {
	err   error
	since time.Time
}

// noteJoin keeps the outcome of a try to join a group, for Check. A broker that does not answer does not count as refusing.
func (c *Cluster) noteJoin(group string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, answered := errors.AsType[kafka.Error](err); !answered || mustRejoin(err) {
		delete(c.refusals, group)
		return
	}
	since := c.refusals[group].since
	if since.IsZero() {
		since = time.Now()
	}
	c.refusals[group] = refusal{err, since}
}

// checkJoins fails while the broker refuses to let a consumer join. A temporary refusal, as from a coordinator that is loading, counts
// only after requestTimeout.
func (c *Cluster) checkJoins() (failures error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, group := range slices.Sorted(maps.Keys(c.refusals)) {
		refused := c.refusals[group]
		code, _ := errors.AsType[kafka.Error](refused.err)
		if !code.Temporary() || time.Since(refused.since) > requestTimeout {
			failures = errors.Join(failures, fmt.Errorf("cannot join a consumer group: %w", refused.err))
		}
	}
	return failures
}
