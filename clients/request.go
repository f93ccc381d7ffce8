package clients

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"

	"post-publication-combiner/internal/tracing"
	"post-publication-combiner/model"
)

const (
	// maxRetryAfter keeps one wrong header from stopping the service for hours.
	maxRetryAfter = 5 * time.Minute
	// maxRequestID limits the X-Request-Id header. A server would refuse a very long one, and its event would be parked for ever.
	maxRequestID = 1024
	maxRedirects = 5
	userAgent    = "post-publication-combiner"
)

// request is a GET, or a POST of JSON where it has a body.
type request struct {
	// id takes the place of canaryUUID in the service's URL.
	id   model.UUID
	body [][]byte
	// accept takes the body of a 200, or nil for a 404. An error from it is a failure like any other.
	accept func(body []byte) error
	// paid is what the caller's memory has been charged for the answer, over all tries.
	paid int64
	// buffer takes the answer's body. All tries share it, however many an outage takes.
	buffer []byte
}

type statusError struct {
	status     int
	retryAfter time.Duration
}

func (e *statusError) Error() string {
	return fmt.Sprintf("answered %d %s", e.status, http.StatusText(e.status))
}

func (e *statusError) overload() bool {
	return e.status == http.StatusTooManyRequests || e.status == http.StatusServiceUnavailable || e.status == http.StatusGatewayTimeout
}

// shortOfMemory means that an answer was dropped, because the caller's lease could not grow by bytes yet.
type shortOfMemory struct{ bytes int64 }

func (*shortOfMemory) Error() string { return "waiting for memory" }

var errTooLarge = fmt.Errorf("the answer is larger than %d MiB", model.MaxRecordBytes>>20)

// answer is a response whose body has not been read. length is -1 where it is not known.
type answer struct {
	status               int
	retryAfter, encoding string
	length               int64
	body                 io.Reader
}

// exchange sends a request and passes the answer to take. It uses net/http where the service has no wire, or the wire reports errUnusual.
func (s *service) exchange(ctx context.Context, caller Caller, r *request) error {
	deadline := time.Now().Add(s.timeout)
	if s.wire != nil {
		err := s.wire.exchange(ctx, deadline, r, caller, func(a answer) error { return r.take(a, caller) })
		if !errors.Is(err, errUnusual) {
			return err
		}
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	response, err := s.open(ctx, strings.ReplaceAll(s.url, canaryUUID, string(r.id)), slices.Concat(r.body...), caller)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return r.take(answer{response.StatusCode, response.Header.Get("Retry-After"), response.Header.Get("Content-Encoding"),
		response.ContentLength, response.Body}, caller)
}

// take passes the body of a 200, or nil for a 404, to the request's accept. It returns a statusError for any other status.
func (r *request) take(a answer, caller Caller) error {
	if a.status != http.StatusOK {
		_, _ = io.CopyN(io.Discard, a.body, 4<<10) // Reading a short body to its end keeps the connection.
		if a.status == http.StatusNotFound {
			return r.accept(nil)
		}
		return &statusError{a.status, retryAfter(a.retryAfter)}
	}
	if err := a.decompress(); err != nil {
		return fmt.Errorf("the answer cannot be decompressed: %w", err)
	}
	body, err := r.read(a, caller)
	if err != nil {
		return err
	}
	return r.accept(body)
}

// decompress unwraps the body where a gateway has compressed it, although the request did not ask for that.
func (a *answer) decompress() (err error) {
	switch strings.ToLower(strings.TrimSpace(a.encoding)) {
	case "", "identity":
		return nil
	case "gzip", "x-gzip":
		a.body, err = gzip.NewReader(a.body)
	case "deflate":
		a.body, err = zlib.NewReader(a.body)
	default:
		err = fmt.Errorf("its Content-Encoding is %.40q", a.encoding)
	}
	a.length = -1
	return err
}

// checkRedirect follows a redirect only where the new request still asks the same thing. A policy agent that is asked without its
// input skips nothing, and a maintenance page is no document.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	first := earlier[0]
	subject := path.Base(first.URL.Path)
	if id := uuidPattern.FindString(first.URL.RequestURI()); id != "" {
		subject = id
	}
	keepsSubject := strings.Contains(strings.ToLower(next.URL.RequestURI()), strings.ToLower(subject))
	if len(earlier) >= maxRedirects || next.Method != first.Method || !keepsSubject {
		return http.ErrUseLastResponse
	}
	return nil
}

var uuidPattern = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// open makes a request with net/http. It leaves the URL out of its errors, since a URL may hold a password.
func (s *service) open(ctx context.Context, address string, body []byte, caller Caller) (response *http.Response, err error) {
	request, err := newRequest(ctx, address, body, caller)
	if err == nil {
		response, err = s.client.Do(request)
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err
	}
	return response, err
}

func newRequest(ctx context.Context, address string, body []byte, caller Caller) (*http.Request, error) {
	method, header := http.MethodGet, http.Header{"User-Agent": {userAgent}}
	if body != nil {
		method = http.MethodPost
		header.Set("Content-Type", "application/json")
	}
	if caller.TransactionID != "" {
		header.Set(model.HeaderRequestID, requestID(caller.TransactionID))
	}
	if caller.traceparent != "" {
		header.Set(tracing.Header, caller.traceparent)
	}
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err == nil {
		request.Header = header
	}
	return request, err
}

func requestID(transactionID string) string {
	return model.OneLine(transactionID[:min(len(transactionID), maxRequestID)])
}

// read returns an answer's body. It charges the caller's lease of memory before it allocates, and returns shortOfMemory if the lease cannot
// grow at once. Where the length is unknown, it enlarges the buffer each time that the body fills it.
func (r *request) read(a answer, caller Caller) ([]byte, error) {
	size := a.length + 1 // The spare byte leaves room for the Read that reports io.EOF.
	if a.length < 0 {
		size = max(r.paid, 16<<10)
	}
	for body := []byte{}; size <= model.MaxRecordBytes+1; size = nextBufferSize(size) {
		if !caller.Memory.TryGrow(size - r.paid) {
			return nil, &shortOfMemory{size - r.paid}
		}
		r.paid = max(r.paid, size)
		if int64(cap(r.buffer)) < size {
			r.buffer = caller.Memory.Buffer(int(size))
		}
		body = append(r.buffer, body...) // r.buffer has length 0, so this copies what has been read to the buffer's start.
		for int64(len(body)) < size {
			n, err := a.body.Read(body[len(body):size])
			body = body[:len(body)+n]
			if err == io.EOF && int64(len(body)) < a.length {
				err = io.ErrUnexpectedEOF
			}
			if err == io.EOF {
				return body, nil
			}
			if err != nil {
				return nil, fmt.Errorf("reading the answer: %w", err)
			}
		}
	}
	return nil, errTooLarge
}

// nextBufferSize doubles a size, but stops at one byte more than the largest record. From there it returns a size that read refuses.
func nextBufferSize(size int64) int64 { return min(2*size, max(size, model.MaxRecordBytes)+1) }

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	if at, err := http.ParseTime(header); err == nil {
		return min(time.Until(at), maxRetryAfter)
	}
	return 0
}
