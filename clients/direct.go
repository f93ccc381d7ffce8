package clients

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"post-publication-combiner/model"
)

// direct makes one service's plain HTTP requests from a prepared head, on the caller's own goroutine.
// http.Client builds each request anew and hands it to two more goroutines, which is a fifth of what an event costs.
// TLS, proxies and redirects are left to it. Every request must be safe to repeat.
type direct struct {
	address string
	// head is a request for canaryUUID, without its method and the empty line at its end.
	head string

	mu sync.Mutex
	// idle has the most recently used connection last.
	idle []*connection
}

type connection struct {
	net.Conn
	reader *bufio.Reader
	// out is room for a head.
	out  []byte
	used time.Time
}

// newDirect is nil for a URL that needs http.Client.
func newDirect(url string) *direct {
	request, err := newRequest(context.Background(), url, nil, "")
	if err != nil || request.URL.Scheme != "http" || strings.Contains(request.URL.Host, canaryUUID) {
		return nil
	}
	if password, _ := request.URL.User.Password(); request.URL.User != nil {
		request.SetBasicAuth(request.URL.User.Username(), password)
	}
	var head strings.Builder
	if proxy, err := http.ProxyFromEnvironment(request); proxy != nil || err != nil || request.Write(&head) != nil {
		return nil
	}
	return &direct{
		address: net.JoinHostPort(request.URL.Hostname(), cmp.Or(request.URL.Port(), "80")),
		head:    strings.TrimSuffix(strings.TrimPrefix(head.String(), http.MethodGet), "\r\n"),
	}
}

func (d *direct) do(ctx context.Context, deadline time.Time, r *request, transactionID string) (*http.Response, error) {
	if conn := d.take(); conn != nil {
		// The server may have closed the connection while it was idle, which shows only now.
		if response, err := d.send(ctx, conn, deadline, r, transactionID); err == nil || ctx.Err() != nil || errors.Is(err, os.ErrDeadlineExceeded) {
			return response, err
		}
	}
	conn, err := (&net.Dialer{Deadline: deadline}).DialContext(ctx, "tcp", d.address)
	if err != nil {
		return nil, err
	}
	return d.send(ctx, &connection{Conn: conn, reader: bufio.NewReader(conn)}, deadline, r, transactionID)
}

func (d *direct) appendHead(out []byte, r *request, transactionID string) []byte {
	method, length := http.MethodGet, 0
	for _, part := range r.body {
		method, length = http.MethodPost, length+len(part)
	}
	out = append(append(out, method...), strings.ReplaceAll(d.head, canaryUUID, string(r.id))...)
	if transactionID != "" {
		out = append(append(append(out, model.HeaderRequestID+": "...), requestID(transactionID)...), "\r\n"...)
	}
	if r.body != nil {
		out = append(strconv.AppendInt(append(out, "Content-Type: application/json\r\nContent-Length: "...), int64(length), 10), "\r\n"...)
	}
	return append(out, "\r\n"...)
}

func (d *direct) send(ctx context.Context, conn *connection, deadline time.Time, r *request, transactionID string) (response *http.Response, err error) {
	body := &responseBody{direct: d, conn: conn, unwatch: context.AfterFunc(ctx, func() { _ = conn.Close() })}
	conn.out = d.appendHead(conn.out[:0], r, transactionID)
	if err = conn.SetDeadline(deadline); err == nil {
		_, err = new(append(net.Buffers{conn.out}, r.body...)).WriteTo(conn.Conn)
	}
	for err == nil && (response == nil || response.StatusCode < http.StatusOK) {
		response, err = http.ReadResponse(conn.reader, nil)
	}
	if err != nil {
		_ = body.Close()
		return nil, err
	}
	body.Reader, body.keepAlive, response.Body = response.Body, !response.Close, body
	return response, nil
}

// responseBody gives its connection back, if it has been read to its end.
type responseBody struct {
	io.Reader
	direct           *direct
	conn             *connection
	unwatch          func() bool
	keepAlive, ended bool
}

func (b *responseBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	b.ended = errors.Is(err, io.EOF)
	return n, err
}

func (b *responseBody) Close() error {
	switch watched := b.unwatch(); {
	case watched && b.keepAlive && b.ended && b.conn.reader.Buffered() == 0:
		b.direct.put(b.conn)
	case watched:
		return b.conn.Close()
	}
	return nil
}

func (d *direct) take() (conn *connection) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closeOlderThan(idleTimeout)
	if last := len(d.idle) - 1; last >= 0 {
		d.idle, conn = d.idle[:last], d.idle[last]
	}
	return conn
}

func (d *direct) put(conn *connection) {
	d.mu.Lock()
	defer d.mu.Unlock()
	conn.used, d.idle = time.Now(), append(d.idle, conn)
}

func (d *direct) closeOlderThan(age time.Duration) {
	for ; len(d.idle) > 0 && time.Since(d.idle[0].used) >= age; d.idle = d.idle[1:] {
		_ = d.idle[0].Close()
	}
}

func (d *direct) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closeOlderThan(0)
}
