package server

import (
	"context"
	"errors"
	"net"
	"os"
	"time"
)

// A reader must take leastProgress bytes in each readerTimeout, about what a dial-up modem does.
const (
	readerTimeout = 30 * time.Second
	leastProgress = 128 << 10
	// progressCheck is also all that a reader who takes nothing can add to a stop.
	progressCheck = time.Second
)

// watchedListener gives connections that drop a reader who does not read. http.Server's WriteTimeout would also
// cut off a long answer that is being read, and a route that takes long to answer.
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

// CloseWrite lets net/http end a refused upload without a reset, which would lose its answer.
func (c *watchedConn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}
