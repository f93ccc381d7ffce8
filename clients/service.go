// Package clients calls the services around this one: the document store, internal content, collections and the
// policy agent. It decides once whether a failure is the service's, which is waited out here for as long as it takes,
// or one document's, which is returned.
package clients

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/sirupsen/logrus"

	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/tracing"
	"post-publication-combiner/internal/wait"
)

const (
	// quickTries is how often one document's request may fail, while other requests succeed, before the failure is returned.
	quickTries = 3
	// outageGap is the pause after each failure in an outage, so that the waiting callers do not all try between two probes.
	outageGap = 100 * time.Millisecond
)

// ErrDown is what a caller that fails fast gets in an outage.
var ErrDown = errors.New("is down")

// Caller says on whose behalf a request is made.
type Caller struct {
	TransactionID string
	// Background requests give way to live ones.
	Background bool
	// FailsFast callers are told of an outage rather than waiting for its end.
	FailsFast bool
	// Memory is charged for the answers. It may be nil.
	Memory *budget.Lease

	traceparent string
}

// service is one upstream service, with its own limit and its own outages.
type service struct {
	name   string
	url    string
	client *http.Client
	// wire is nil where the URL needs the client.
	wire    *wire
	timeout time.Duration
	limiter *limiter
	latency prometheus.Observer
	errors  prometheus.Counter
	log     logrus.FieldLogger
	// canary is a request that succeeds whenever the service works, whatever is wrong with any document.
	canary request

	// lastSuccess is when the latest request that succeeded had started, in nanoseconds since 1970.
	lastSuccess atomic.Int64
	down        atomic.Bool
	failures    failures

	// probing is a lock that a caller can stop waiting for.
	probing   chan struct{}
	lastProbe time.Time
	pause     wait.Backoff
}

// call makes a request, and repeats it through an outage. It fails when ctx ends, when this request keeps failing while others
// succeed, or in an outage where the caller does not wait.
func (s *service) call(ctx context.Context, caller Caller, r request) error {
	var failure error
	for tries, pause := 0, wait.NewBackoff(); ; {
		err := s.attempt(ctx, caller, &r, failure == nil)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return fmt.Errorf("%s: %w", s.name, errors.Join(failure, ctx.Err()))
		}
		if short, ok := errors.AsType[*shortOfMemory](err); ok {
			// Waiting with the answer open would hold a slot that the task with the memory may need.
			if caller.Memory.Grow(ctx, short.bytes) == nil {
				r.paid += short.bytes
			}
			continue
		}

		failure = err
		failed := time.Now()
		pause.Sleep(ctx)
		switch {
		case s.worksSince(ctx, failed, err):
			tries++
			if tries >= quickTries && ctx.Err() == nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
		case caller.FailsFast:
			return fmt.Errorf("%s %w: %w", s.name, ErrDown, err)
		default:
			tries, pause = 0, wait.NewBackoff() // The limiter paces the retries in an outage.
		}
	}
}

// worksSince reports whether any request has succeeded since a failure, and asks the canary where none has.
// In an outage it slows the service's requests to a trickle.
func (s *service) worksSince(ctx context.Context, failed time.Time, cause error) bool {
	succeeded := func() bool { return s.lastSuccess.Load() >= failed.UnixNano() }
	if succeeded() {
		return true
	}
	select {
	case s.probing <- struct{}{}:
		defer func() { <-s.probing }()
	case <-ctx.Done():
		return false
	}
	if succeeded() || s.lastProbe.After(failed) || ctx.Err() != nil {
		return succeeded()
	}
	if !wait.Sleep(ctx, s.limiter.heldFor()) {
		return false
	}
	if _, err := s.send(ctx, Caller{}, new(s.canary)); err == nil || succeeded() {
		return true
	}
	if ctx.Err() != nil {
		return false
	}
	s.lastProbe = time.Now()
	if !s.down.Swap(true) {
		s.log.WithError(cause).Errorf("%s is down; waiting for it", s.name)
		s.pause = wait.NewBackoff()
	}
	s.limiter.hold(s.pause.NextBackOff())
	s.limiter.restart(1)
	return false
}

// Outage fails while the service's requests fail. It makes a request only where the service is believed to be down.
func (s *service) Outage(ctx context.Context) error {
	if s.down.Load() {
		if _, err := s.send(ctx, Caller{}, new(s.canary)); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return s.failures.check()
}

// attempt makes one try, within the limit on requests in flight. Only a first try can lower that limit, so that one document that
// always fails does not throttle the rest.
func (s *service) attempt(ctx context.Context, caller Caller, r *request, first bool) error {
	if err := s.limiter.acquire(ctx, caller.Background); err != nil {
		return err
	}
	started := time.Now()
	v, err := s.send(ctx, caller, r)
	if v == overloaded && !first {
		v = neutral
	}
	s.limiter.release(started, v)
	return err
}

// send makes one try of a request, and returns what the outcome says about the service's load. A success ends an outage. A try that fails
// because the caller has given up or is short of memory does not count against the service.
func (s *service) send(ctx context.Context, caller Caller, r *request) (load, error) {
	started := time.Now()
	span := tracing.Call(ctx, s.name)
	caller.traceparent = span.Traceparent()
	err := s.exchange(ctx, caller, r)
	span.End(err)
	if _, short := errors.AsType[*shortOfMemory](err); short || err != nil && ctx.Err() != nil {
		return neutral, err
	}
	s.latency.Observe(time.Since(started).Seconds())
	if err == nil {
		if started.UnixNano() > s.lastSuccess.Load() {
			s.lastSuccess.Store(started.UnixNano())
		}
		if s.down.Load() && s.down.Swap(false) {
			s.log.Infof("%s answers again", s.name)
			s.limiter.restart(startLimit)
		}
		return succeeded, nil
	}
	s.errors.Inc()
	if s.down.Load() {
		s.limiter.hold(outageGap)
	}
	if refusal, ok := errors.AsType[*statusError](err); ok && refusal.overload() {
		s.limiter.hold(refusal.retryAfter)
		return overloaded, err
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) {
		return overloaded, fmt.Errorf("no answer within %v", s.timeout)
	}
	return neutral, err
}
