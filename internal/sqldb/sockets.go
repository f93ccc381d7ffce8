package sqldb

import (
	"context"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// sockets are the open connections to PostgreSQL. They tell how long each has been waiting for the server.
type sockets struct {
	mu   sync.Mutex
	open map[*socket]bool
}

type socket struct {
	net.Conn
	among *sockets
	// waiting counts the reads and writes under way. began is when the last of them began, in nanoseconds since the time made.
	waiting atomic.Int32
	began   atomic.Int64
	made    time.Time
}

// dialer returns a dial function that registers each connection. A dial fails at once when open ends, since closing the pool waits for
// the dials that cancel queries.
func (s *sockets) dialer(open context.Context, timeout time.Duration) pgconn.DialFunc {
	s.open = map[*socket]bool{}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		defer context.AfterFunc(open, cancel)()
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		watched := &socket{Conn: conn, among: s, made: time.Now()}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.open[watched] = true
		return watched, nil
	}
}

func (s *sockets) all() []*socket {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.open))
}

func (s *sockets) silentFor(limit time.Duration) []*socket {
	return slices.DeleteFunc(s.all(), func(c *socket) bool {
		return c.waiting.Load() == 0 || time.Since(c.made)-time.Duration(c.began.Load()) < limit
	})
}

func cut(sockets []*socket) {
	for _, c := range sockets {
		_ = c.Close() // It fails only where it is closed already.
	}
}

func (c *socket) begin() {
	c.began.Store(int64(time.Since(c.made)))
	c.waiting.Add(1)
}

func (c *socket) Read(data []byte) (int, error) {
	c.begin()
	defer c.waiting.Add(-1)
	return c.Conn.Read(data)
}

func (c *socket) Write(data []byte) (int, error) {
	c.begin()
	defer c.waiting.Add(-1)
	return c.Conn.Write(data)
}

func (c *socket) Close() error {
	c.among.mu.Lock()
	defer c.among.mu.Unlock()
	delete(c.among.open, c)
	return c.Conn.Close()
}
