package clients

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"post-publication-combiner/internal/tracing"
	"post-publication-combiner/model"
)

// wireHeaderBytes is the room for an answer's headers. One with more is asked for again through net/http.
const wireHeaderBytes = 8 << 10

// errUnusual means that a request has to go through net/http: its answer is a redirect, or has very large headers.
var errUnusual = errors.New("the answer needs the full HTTP client")

// wire makes one service's requests on fasthttp's connections, in the caller's goroutine. It writes the request and reads the answer
// itself, since fasthttp's client cannot be cancelled, and would read a body before there is memory for it.
type wire struct {
	client *fasthttp.HostClient
	// host, path and authorization are those of a request for canaryUUID.
	host, path, authorization string
}

// newWire returns nil for a URL that needs net/http, as a URL behind a proxy does.
func newWire(address string, maxConnections int) *wire {
	request, err := newRequest(context.Background(), address, nil, Caller{})
	if err != nil || strings.Contains(request.URL.Host, canaryUUID) {
		return nil
	}
	if proxy, err := http.ProxyFromEnvironment(request); proxy != nil || err != nil {
		return nil
	}
	target := request.URL
	if password, _ := target.User.Password(); target.User != nil {
		request.SetBasicAuth(target.User.Username(), password)
	}
	secure := target.Scheme == "https"
	return &wire{
		host: target.Host, path: target.RequestURI(), authorization: request.Header.Get("Authorization"),
		client: &fasthttp.HostClient{
			Addr: fasthttp.AddMissingPort(target.Host, secure), IsTLS: secure,
			MaxConns: maxConnections, MaxIdleConnDuration: idleTimeout, ReadBufferSize: wireHeaderBytes,
			DialTimeout: func(address string, timeout time.Duration) (net.Conn, error) {
				return net.DialTimeout("tcp", address, timeout) //nolint:noctx // The time-out is the caller's deadline.
			},
		},
	}
}

// exchange makes a request, and hands the answer to take. Every request must be safe to repeat.
func (w *wire) exchange(ctx context.Context, deadline time.Time, r *request, caller Caller, take func(answer) error) error {
	stale, err := w.try(ctx, deadline, r, caller, take)
	if stale && ctx.Err() == nil {
		// A server that has closed one idle connection has most likely closed the others.
		w.client.CloseIdleConnections()
		_, err = w.try(ctx, deadline, r, caller, take)
	}
	return err
}

// try makes a request on one connection. It reports stale where the server had closed the connection while it was idle.
func (w *wire) try(ctx context.Context, deadline time.Time, r *request, caller Caller, take func(answer) error) (stale bool, err error) {
	dialTime := min(time.Until(deadline), longestDial)
	if callersDeadline, limited := ctx.Deadline(); limited {
		dialTime = min(dialTime, time.Until(callersDeadline))
	}
	pooled, err := w.client.AcquireConn(max(dialTime, time.Millisecond), false)
	if err != nil {
		return false, err
	}
	conn, reused, reusable := pooled.Conn(), !pooled.LastUseTime().IsZero(), false
	reader := w.client.AcquireReader(conn)
	unwatch := context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Unix(1, 0)) })
	response := fasthttp.AcquireResponse()
	defer func() {
		if unwatch() && reusable && reader.Buffered() == 0 {
			w.client.ReleaseConn(pooled)
		} else {
			w.client.CloseConn(pooled)
		}
		w.client.ReleaseReader(reader)
		fasthttp.ReleaseResponse(response)
	}()

	head := &response.Header
	err = cmp.Or(conn.SetDeadline(deadline), ctx.Err())
	if err == nil {
		err = w.write(conn, r, caller)
	}
	if err == nil {
		err = readFinalHead(head, reader)
	}
	_, tooLong := errors.AsType[*fasthttp.ErrSmallBuffer](err)
	switch {
	case tooLong || err == nil && head.StatusCode()/100 == 3:
		return false, errUnusual
	case errors.Is(err, fasthttp.ErrTimeout) || errors.Is(err, os.ErrDeadlineExceeded):
		return false, os.ErrDeadlineExceeded
	case err != nil:
		return reused, err
	case head.StatusCode() == http.StatusRequestTimeout:
		return true, &statusError{status: http.StatusRequestTimeout}
	}

	const chunked = -1 // fasthttp's length for it. With -2 the body ends with the connection.
	length, body := int64(head.ContentLength()), &endNoter{Reader: reader}
	switch {
	case head.StatusCode() == http.StatusNoContent:
		body.Reader = http.NoBody
	case length >= 0:
		body.Reader = io.LimitReader(reader, length)
	case length == chunked:
		body.Reader = httputil.NewChunkedReader(reader)
	}
	err = take(answer{head.StatusCode(), string(head.Peek("Retry-After")), string(head.ContentEncoding()), max(length, -1), body})
	reusable = body.ended && !head.ConnectionClose() && (length >= 0 || length == chunked && head.ReadTrailer(reader) == nil)
	return false, err
}

// readFinalHead reads an answer's status and headers, after any informational answers such as 100 Continue.
func readFinalHead(head *fasthttp.ResponseHeader, reader *bufio.Reader) error {
	for {
		if err := head.Read(reader); err != nil {
			return err
		}
		if head.StatusCode() >= http.StatusOK {
			return nil
		}
	}
}

func (w *wire) write(conn net.Conn, r *request, caller Caller) error {
	out := fasthttp.AcquireRequest()
	defer fasthttp.ReleaseRequest(out)
	head := &out.Header
	head.SetRequestURI(strings.ReplaceAll(w.path, canaryUUID, string(r.id)))
	head.SetHost(w.host)
	head.SetUserAgent(userAgent)
	if w.authorization != "" {
		head.Set("Authorization", w.authorization)
	}
	if caller.TransactionID != "" {
		head.Set(model.HeaderRequestID, requestID(caller.TransactionID))
	}
	if caller.traceparent != "" {
		head.Set(tracing.Header, caller.traceparent)
	}
	if r.body != nil {
		length := 0
		for _, part := range r.body {
			length += len(part)
		}
		head.SetMethod(http.MethodPost)
		head.SetContentType("application/json")
		head.SetContentLength(length)
	}
	_, err := new(append(net.Buffers{head.Header()}, r.body...)).WriteTo(conn)
	return err
}

// endNoter tells whether a body has been read to its end, which is when its connection can be used again.
type endNoter struct {
	io.Reader
	ended bool
}

func (n *endNoter) Read(into []byte) (int, error) {
	count, err := n.Reader.Read(into)
	n.ended = err == io.EOF
	return count, err
}
