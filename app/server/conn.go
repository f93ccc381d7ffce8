package server

import (
	"context"
	"errors"
	"net"
	"os"
	"time"
)

// A client must accept leastProgress bytes in each readerTimeout, about what a dial-up modem does, or it is disconnected.
const (
	readerTimeout = 30 * time.Second
	leastProgress = 128 << 10
	// progressCheck is how often a blocked write checks its progress. It is also the longest that a stalled client can delay a shutdown.
	progressCheck = time.Second
)

// watchedListener accepts connections that disconnect a client which has stopped reading. http.Server's WriteTimeout would also cut off a
// long response that is being read, and a route that is slow to answer.
type watchedListener struct {
	net.Listener
	serving context.Context //nolint:containedctx // Accept and Write take none.
}

func (l watchedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &watchedConn{conn, l.serving}, nil
}

type watchedConn struct {
	net.Conn
	serving context.Context //nolint:containedctx // See watchedListener.
}

// Write fails if the client reads too slowly, or reads nothing while the server is stopping.
func (c *watchedConn) Write(data []byte) (written int, err error) {
	due, owed := time.Now().Add(readerTimeout), leastProgress
	for {
		_ = c.SetWriteDeadline(time.Now().Add(progressCheck)) // On a closed connection, the write fails too.
		n, err := c.Conn.Write(data[written:])
		written += n
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return written, err
		}
		owed -= n
		if owed <= 0 {
			due, owed = time.Now().Add(readerTimeout), leastProgress
		}
		holdsUpAStop := n == 0 && c.serving.Err() != nil
		if holdsUpAStop || time.Now().After(due) {
			return written, err
		}
	}
}

// CloseWrite lets net/http end a refused upload without a TCP reset, which could make the client lose the response.
func (c *watchedConn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}
