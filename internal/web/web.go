// Package web has what every route shares: errors as {"message": …}, JSON in and out, and cacheable answers.
package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-chi/chi/v5"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/sirupsen/logrus"
)

// Error is an answer whose message is meant for the caller.
type Error struct {
	Status  int    `json:"-"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// StatusCode returns the answer's HTTP status.
func (e *Error) StatusCode() int { return e.Status }

// Errorf makes an Error.
func Errorf(status int, format string, args ...any) error {
	return &Error{status, fmt.Sprintf(format, args...)}
}

// StatusError is a failure that says which status answers it.
type StatusError interface {
	error
	StatusCode() int
}

// Handler is a route that returns its failure. Any error without a status is logged and answered with 500,
// and only a caller with a key is told its text.
type Handler func(http.ResponseWriter, *http.Request) error

func (h Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", CacheNever)
	err := h(w, r)
	if err == nil {
		return
	}
	caller := CallerOf(r)
	answer := Error{http.StatusInternalServerError, "the request failed; the service's log has the cause"}
	if known, ok := errors.AsType[StatusError](err); ok {
		answer = Error{known.StatusCode(), err.Error()}
	} else if caller.KeyName != "" {
		answer.Message = err.Error()
	}
	if answer.Status == http.StatusInternalServerError && caller.Log != nil && r.Context().Err() == nil {
		caller.Log.WithError(err).WithField("path", r.URL.Path).Error("A request failed")
	}
	w.Header().Set("Cache-Control", CacheNever)
	isBrowser := strings.Contains(r.Header.Get("Accept"), "text/html")
	if isBrowser && caller.ErrorPage != nil {
		if err := caller.ErrorPage(w, answer); err == nil {
			return
		}
	}
	_ = JSON(w, answer.Status, answer) // Nothing in an Error can fail.
}

// Caller is who makes a request.
type Caller struct {
	// KeyName is empty on a route that asks for no key.
	KeyName  string
	ReadOnly bool
	Log      logrus.FieldLogger
	// ErrorPage is nil where a browser gets errors as JSON, as a program does.
	ErrorPage ErrorPage
}

// ErrorPage answers a browser with an error. Where it fails, it has written nothing.
type ErrorPage func(w http.ResponseWriter, failure Error) error

// Site is what a public site needs of the server beyond its routes.
type Site struct {
	ErrorPage ErrorPage
	// Unrouted answers GET and HEAD at every path that no route has. It may be nil.
	Unrouted Handler
}

type callerKey struct{}

// WithCaller returns a context from which CallerOf reads the caller. The server's middleware calls it.
func WithCaller(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// CallerOf returns what WithCaller was given.
func CallerOf(r *http.Request) Caller {
	caller, _ := r.Context().Value(callerKey{}).(Caller)
	return caller
}

// Routes registers handlers. The server asks for a key under /admin, /preview and /console, and a GET route also answers HEAD.
type Routes func(method, pattern string, handler Handler)

// Param returns a decoded part of the path. "*" is the rest of it, which may have slashes.
func Param(r *http.Request, name string) string {
	text := chi.URLParam(r, name)
	if r.URL.RawPath != "" { // chi matches against that where it is set.
		text, _ = url.PathUnescape(text) // net/http has validated it.
	}
	return text
}

// JSON answers with a value.
func JSON[T any](w http.ResponseWriter, status int, value T) error {
	body, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), json.Deterministic(true))
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n')) // A failure means that the caller has gone.
	return nil
}

// NoContent answers 204, unless the change that was asked for failed.
func NoContent(w http.ResponseWriter, err error) error {
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

// Body reads a request's body, and refuses one that is over a limit with 413.
func Body(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return nil, Errorf(http.StatusRequestEntityTooLarge, "the body is larger than %d bytes", limit)
	} else if err != nil {
		return nil, Errorf(http.StatusBadRequest, "the body cannot be read: %v", err)
	}
	return body, nil
}

// ReadJSON decodes a request's body, and refuses members that it does not know. An empty body leaves the value as it is.
func ReadJSON[T any](w http.ResponseWriter, r *http.Request, limit int64, into *T) error {
	body, err := Body(w, r, limit)
	if err != nil || len(body) == 0 {
		return err
	}
	if err := json.Unmarshal(body, into, json.RejectUnknownMembers(true), json.MatchCaseInsensitiveNames(true)); err != nil {
		return Errorf(http.StatusBadRequest, "the body cannot be read: %v", err)
	}
	return nil
}
