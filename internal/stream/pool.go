package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"

	"post-publication-combiner/internal/wait"
)

// idleTime is how long a connection is kept without use. It is far below what brokers and load balancers allow.
const idleTime = 30 * time.Second

// errNotSent marks a failure that came before any of the request had left.
var errNotSent = errors.New("cannot connect")

// route is one kind of traffic to one broker. A broker throttles writes and reads by holding up their connections, so each kind has
// connections of its own, and neither delays a heartbeat.
type route struct {
	address string
	traffic traffic
}

type traffic int

const (
	control traffic = iota
	writes
	reads
)

// pool lends connections, each to one request at a time.
type pool struct {
	dialer dialer
	// onClose registers a function to be called when the cluster is closed.
	onClose func(func()) (stop func() bool)

	mu        sync.Mutex
	idle      map[route][]*conn
	throttled map[route]time.Time
}

func newPool(open context.Context, d dialer) *pool {
	onClose := func(f func()) func() bool { return context.AfterFunc(open, f) }
	return &pool{dialer: d, onClose: onClose, idle: map[route][]*conn{}, throttled: map[route]time.Time{}}
}

// call makes a request, and fails once the broker has been silent for the given time.
func (p *pool) call(ctx context.Context, to route, timeout time.Duration, request protocol.Message) (response protocol.Message, err error) {
	err = p.use(ctx, to, timeout, func(c *conn) (err error) {
		response, err = c.call(request)
		return err
	})
	return response, err
}

func (p *pool) use(ctx context.Context, to route, timeout time.Duration, exchange func(*conn) error) (err error) {
	if to.address == "" {
		return fmt.Errorf("%w: %w", errNotSent, kafka.LeaderNotAvailable)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer p.onClose(cancel)()
	idle := p.take(to)
	if idle != nil {
		err = p.lend(ctx, to, idle, timeout, exchange)
		// The broker may have closed the connection while it was idle. Only a write cannot simply be repeated.
		if !hungUp(err) || to.traffic == writes {
			return err
		}
	}
	c, err := p.dialer.dial(ctx, to.address)
	if err != nil {
		return fmt.Errorf("%w to %s: %w", errNotSent, to.address, cause(ctx, err))
	}
	err = p.lend(ctx, to, c, timeout, exchange)
	// A broker that wants SASL and gets none answers the first request, ApiVersions, and hangs up on the second.
	if hungUp(err) && c.sent == 2 {
		err = fmt.Errorf("%w: %w", errTurnedAway, err)
	}
	return err
}

func (p *pool) lend(ctx context.Context, to route, c *conn, timeout time.Duration, exchange func(*conn) error) error {
	c.socket.timeout = timeout
	cancelClose := context.AfterFunc(ctx, c.close)
	err := exchange(c)
	stillOpen := cancelClose()
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil && stillOpen {
		c.lastUsed = time.Now()
		p.idle[to] = append(p.idle[to], c)
		return nil
	}
	c.close()
	if err == nil {
		return nil
	}
	if !errors.Is(ctx.Err(), context.Canceled) { // Whatever broke this connection has probably broken the others.
		p.closeWhere(func(r route, _ *conn) bool { return r.address == to.address })
	}
	return fmt.Errorf("broker %s: %w", to.address, cause(ctx, err))
}

// cause returns the error of ctx where ctx has ended, since err is then only the closed connection that followed.
func cause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// take returns the idle connection that was used last, so that spare connections reach idleTime, or nil. It closes a connection whose
// SASL session is about to end, in place of signing in again.
func (p *pool) take(to route) *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle[to]) > 0 {
		last := len(p.idle[to]) - 1
		c := p.idle[to][last]
		p.idle[to] = p.idle[to][:last]
		if c.expires.IsZero() || time.Now().Before(c.expires) {
			return c
		}
		c.close()
	}
	return nil
}

func (p *pool) closeIdle(longerThan time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closeWhere(func(_ route, c *conn) bool { return time.Since(c.lastUsed) >= longerThan })
}

func (p *pool) closeWhere(unwanted func(route, *conn) bool) {
	for to, conns := range p.idle {
		p.idle[to] = slices.DeleteFunc(conns, func(c *conn) bool {
			if !unwanted(to, c) {
				return false
			}
			c.close()
			return true
		})
	}
}

// throttle notes the pause that a broker has asked for, to keep this client within its quota.
func (p *pool) throttle(to route, milliseconds int32) {
	if milliseconds <= 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.throttled[to] = time.Now().Add(time.Duration(milliseconds) * time.Millisecond)
}

// awaitQuota returns once the route is not throttled, or ctx has ended, or the cluster is closed.
func (p *pool) awaitQuota(ctx context.Context, to route) {
	p.mu.Lock()
	pause := time.Until(p.throttled[to])
	p.mu.Unlock()
	if pause > 0 {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer p.onClose(cancel)()
		wait.Sleep(ctx, pause)
	}
}
