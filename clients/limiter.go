package clients

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// startLimit is the first limit on requests in flight. It is low enough for a small service, and doubles with every round trip
	// that succeeds.
	startLimit = 8
	// backOffFactor multiplies the limit when the service is overloaded.
	backOffFactor = 0.7
	// calmAfter is how long after an overload the limit grows slowly, by one for each round trip.
	calmAfter = 3 * time.Second
	// backgroundTurn gives every 16th free slot to background work. Under a backlog, background work would otherwise starve while it
	// holds documents that live events wait for.
	backgroundTurn = 16
)

// limiter adapts the requests in flight to what a service takes, as TCP does for packets. Live requests go first.
type limiter struct {
	mu        sync.Mutex
	limit     float64
	ceiling   float64
	inFlight  int
	lowered   time.Time
	heldUntil time.Time
	// live and background are the queues of waiting requests. Closing a channel grants its request a slot.
	live, background []chan struct{}
	grants           int
}

func newLimiter(ceiling int) *limiter {
	return &limiter{limit: float64(min(startLimit, ceiling)), ceiling: float64(ceiling)}
}

// acquire waits until one more request may be in flight, or until ctx ends. Live and background requests wait in separate queues.
func (l *limiter) acquire(ctx context.Context, background bool) error {
	l.mu.Lock()
	if len(l.live)+len(l.background) == 0 && l.hasRoom() {
		l.inFlight++
		l.mu.Unlock()
		return nil
	}
	granted, queue := make(chan struct{}), &l.live
	if background {
		queue = &l.background
	}
	*queue = append(*queue, granted)
	l.mu.Unlock()

	select {
	case <-granted:
		return nil
	case <-ctx.Done():
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.Index(*queue, granted); i >= 0 {
		*queue = slices.Delete(*queue, i, i+1)
	} else { // The place was granted just as ctx ended, so it goes to the next waiter.
		l.inFlight--
		l.grant()
	}
	return ctx.Err()
}

// load is what a request says about how busy the service is.
type load int

const (
	neutral load = iota
	succeeded
	overloaded
)

func (l *limiter) release(started time.Time, v load) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case v == overloaded && started.After(l.lowered): // Those that started earlier tell of the limit before.
		l.limit, l.lowered = max(1, min(l.limit, float64(l.inFlight+startLimit))*backOffFactor), time.Now()
	case v == succeeded && float64(2*l.inFlight) >= l.limit: // A limit that is not used has not been proven.
		step := 1.0
		if time.Since(l.lowered) < calmAfter {
			step /= l.limit
		}
		l.limit = min(l.ceiling, l.limit+step)
	}
	l.inFlight--
	l.grant()
}

// hold lets no request start for a while.
func (l *limiter) hold(d time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if until := time.Now().Add(d); until.After(l.heldUntil) {
		l.heldUntil = until
		time.AfterFunc(d, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.grant()
		})
	}
}

// restart sets the limit, and forgets earlier overloads.
func (l *limiter) restart(limit float64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.limit, l.lowered = min(limit, l.ceiling), time.Time{}
	l.grant()
}

func (l *limiter) current() (limit, inFlight int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return int(l.limit), l.inFlight
}

func (l *limiter) hasRoom() bool { return l.inFlight < int(l.limit) && !time.Now().Before(l.heldUntil) }

func (l *limiter) grant() {
	for len(l.live)+len(l.background) > 0 && l.hasRoom() {
		queue := &l.live
		l.grants++
		if len(l.live) == 0 || len(l.background) > 0 && l.grants%backgroundTurn == 0 {
			queue = &l.background
		}
		close((*queue)[0])
		*queue = (*queue)[1:]
		l.inFlight++
	}
}

// heldFor returns how much longer no request may start.
func (l *limiter) heldFor() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return max(time.Until(l.heldUntil), 0)
}
