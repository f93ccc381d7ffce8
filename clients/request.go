package clients

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"post-publication-combiner/model"
)

const (
	// maxRetryAfter keeps one wrong header from stopping the service for hours.
	maxRetryAfter = 5 * time.Minute
	// maxRequestID is far below what servers refuse as a header, which would park its event for ever.
	maxRequestID = 1024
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
	// buffer serves all tries, however many an outage takes.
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

// shortOfMemory means that an answer was dropped, since the caller may not hold so many more bytes yet.
type shortOfMemory struct{ bytes int64 }

func (*shortOfMemory) Error() string { return "waiting for memory" }

var errTooLarge = fmt.Errorf("the answer is larger than %d MiB", model.MaxRecordBytes>>20)

func (s *service) exchange(ctx context.Context, caller Caller, r *request) error {
	deadline := time.Now().Add(s.timeout)
	if s.direct != nil {
		response, err := s.direct.do(ctx, deadline, r, caller.TransactionID)
		if err != nil {
			return err
		}
		if response.StatusCode/100 != 3 {
			return r.take(response, caller)
		}
		discard(response)
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	response, err := s.open(ctx, strings.ReplaceAll(s.url, canaryUUID, string(r.id)), slices.Concat(r.body...), caller.TransactionID)
	if err != nil {
		return err
	}
	return r.take(response, caller)
}

func (r *request) take(response *http.Response, caller Caller) error {
	if response.StatusCode == http.StatusOK {
		body, err := r.read(response, caller)
		if _ = response.Body.Close(); err != nil {
			return err
		}
		return r.accept(body)
	}
	if discard(response); response.StatusCode == http.StatusNotFound {
		return r.accept(nil)
	}
	return &statusError{response.StatusCode, retryAfter(response.Header.Get("Retry-After"))}
}

// discard reads a short body to its end, which keeps the connection.
func discard(response *http.Response) {
	_, _ = io.CopyN(io.Discard, response.Body, 4<<10)
	_ = response.Body.Close()
}

// open leaves the URL out of its errors, since that may hold a password.
func (s *service) open(ctx context.Context, address string, body []byte, transactionID string) (response *http.Response, err error) {
	request, err := newRequest(ctx, address, body, transactionID)
	if err == nil {
		response, err = s.client.Do(request)
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err
	}
	return response, err
}

func newRequest(ctx context.Context, address string, body []byte, transactionID string) (*http.Request, error) {
	method, header := http.MethodGet, http.Header{"User-Agent": {"post-publication-combiner"}}
	if body != nil {
		method = http.MethodPost
		header.Set("Content-Type", "application/json")
	}
	if transactionID != "" {
		header.Set(model.HeaderRequestID, requestID(transactionID))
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

// read charges the caller for the buffer before it makes it. An answer of unknown length doubles its buffer.
func (r *request) read(response *http.Response, caller Caller) ([]byte, error) {
	size := response.ContentLength + 1 // The spare byte is where the end is found.
	if response.ContentLength < 0 {
		size = max(r.paid, 16<<10)
	}
	for body := []byte{}; size <= model.MaxRecordBytes+1; size = min(2*size, max(size, model.MaxRecordBytes)+1) {
		if !caller.Memory.TryGrow(size - r.paid) {
			return nil, &shortOfMemory{size - r.paid}
		}
		if r.paid = max(r.paid, size); int64(cap(r.buffer)) < size {
			r.buffer = caller.Memory.Buffer(int(size))
		}
		body = append(r.buffer, body...) // What has been read moves to the buffer's start.
		for int64(len(body)) < size {
			n, err := response.Body.Read(body[len(body):size])
			if body = body[:len(body)+n]; err == io.EOF {
				return body, nil
			} else if err != nil {
				return nil, fmt.Errorf("reading the answer: %w", err)
			}
		}
	}
	return nil, errTooLarge
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	if at, err := http.ParseTime(header); err == nil {
		return min(time.Until(at), maxRetryAfter)
	}
	return 0
}
