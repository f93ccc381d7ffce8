package clients

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"time"
)

// transport makes plain HTTP requests on the caller's own goroutine. http.Transport hands each to two goroutines of its
// connection, and at several hundred connections that is a large share of an event's CPU time and memory.
// TLS and proxies are left to it. Every request must be safe to repeat.
type transport struct {
	*http.Transport

	mu sync.Mutex
	// idle has each address's connections, the most recently used last.
	idle map[string][]*connection
}

type connection struct {
	net.Conn
	reader *bufio.Reader
	used   time.Time
}

// writers let a typical document leave in one system call.
var writers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 32<<10) }}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if proxy, err := t.Proxy(request); err != nil || proxy != nil || request.URL.Scheme != "http" {
		return t.Transport.RoundTrip(request)
	}
	if conn := t.take(request.URL.Host); conn != nil {
		// The server may have closed the connection while it was idle, which shows only now.
		response, err := t.send(conn, request)
		if err == nil || request.Context().Err() != nil {
			return response, err
		}
		if request = request.Clone(request.Context()); request.GetBody != nil {
			if request.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
	}
	conn, err := t.DialContext(request.Context(), "tcp", net.JoinHostPort(request.URL.Hostname(), cmp.Or(request.URL.Port(), "80")))
	if err != nil {
		return nil, err
	}
	return t.send(&connection{Conn: conn, reader: bufio.NewReader(conn)}, request)
}

func (t *transport) send(conn *connection, request *http.Request) (response *http.Response, err error) {
	body := &responseBody{transport: t, conn: conn, request: request}
	body.unwatch = context.AfterFunc(request.Context(), func() { _ = conn.Close() })

	writer := writers.Get().(*bufio.Writer)
	writer.Reset(struct{ io.Writer }{conn}) // Hiding ReadFrom keeps the body in the same write as the headers.
	if err = request.Write(writer); err == nil {
		err = writer.Flush()
	}
	writers.Put(writer)
	for err == nil && (response == nil || response.StatusCode < http.StatusOK) {
		response, err = http.ReadResponse(conn.reader, request)
	}
	if err != nil {
		_ = body.Close()
		return nil, cmp.Or(request.Context().Err(), err)
	}
	body.Reader, body.keepAlive, body.ended, response.Body = response.Body, !response.Close, response.Body == http.NoBody, body
	return response, nil
}

// responseBody gives its connection back once it has been read to its end.
type responseBody struct {
	io.Reader
	transport        *transport
	conn             *connection
	request          *http.Request
	unwatch          func() bool
	keepAlive, ended bool
}

func (b *responseBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if b.ended = errors.Is(err, io.EOF); err != nil && !b.ended {
		err = cmp.Or(b.request.Context().Err(), err)
	}
	return n, err
}

func (b *responseBody) Close() error {
	switch watched := b.unwatch(); {
	case watched && b.keepAlive && b.ended && b.conn.reader.Buffered() == 0:
		b.transport.put(b.request.URL.Host, b.conn)
	case watched:
		return b.conn.Close()
	}
	return nil
}

func (t *transport) take(address string) (conn *connection) {
	t.mu.Lock()
	defer t.mu.Unlock()
	idle := t.idle[address]
	for ; len(idle) > 0 && time.Since(idle[0].used) > t.IdleConnTimeout; idle = idle[1:] {
		_ = idle[0].Close()
	}
	if len(idle) > 0 {
		idle, conn = idle[:len(idle)-1], idle[len(idle)-1]
	}
	t.idle[address] = idle
	return conn
}

func (t *transport) put(address string, conn *connection) {
	t.mu.Lock()
	defer t.mu.Unlock()
	conn.used, t.idle[address] = time.Now(), append(t.idle[address], conn)
}

// CloseIdleConnections is what http.Client's method of that name calls.
func (t *transport) CloseIdleConnections() {
	t.Transport.CloseIdleConnections()
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, idle := range t.idle {
		for _, conn := range idle {
			_ = conn.Close()
		}
	}
	clear(t.idle)
}
