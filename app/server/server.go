// Package server owns the HTTP listeners: routing, API keys, probes, and the routes that call package ops.
package server

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/sirupsen/logrus"

	"post-publication-combiner/app/ops"
	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/web"
)

const (
	// shutdownTimeout lets a force request finish, within the 20 s that a stop may take.
	shutdownTimeout = 15 * time.Second
	maxBodyBytes    = 4 << 20
)

// Parts is what the routes act on.
type Parts struct {
	Config   *config.Config
	Ops      *ops.Ops
	Registry *prometheus.Registry
	// API is api.yml.
	API []byte
	Log logrus.FieldLogger
}

// Server has the routes of the service's port, and those of PUBLIC_PORT.
type Server struct {
	Parts
	mux, public *chi.Mux
	stopping    atomic.Bool
	// OperatorsErrorPage answers a browser on the routes that need a key. Set it before the server serves.
	OperatorsErrorPage web.ErrorPage
	// errorPage is nil without a public site. ownAddresses serves pages at their publishers' own paths, and is
	// nil unless the site does that.
	errorPage    web.ErrorPage
	ownAddresses http.Handler
}

// New returns a server with the service's own routes. The outputs and the console add their routes afterwards.
func New(parts Parts) *Server {
	s := &Server{Parts: parts, mux: chi.NewMux(), public: chi.NewMux()}
	s.mux.NotFound(s.unrouted)
	s.mux.MethodNotAllowed(s.unrouted)
	s.public.NotFound(s.unroutedInPublic)
	s.public.MethodNotAllowed(s.unroutedInPublic)
	s.probeRoutes()
	s.profileRoutes()
	s.adminRoutes()
	s.backupRoutes()
	s.forceRoute()
	return s
}

// Route adds a route that needs the database. It is a web.Routes. A public route is also served on the public port, and answers 503 while
// the database may still hold content that has been removed.
func (s *Server) Route(method, pattern string, handler web.Handler) {
	if protected(pattern) {
		s.RouteAlways(method, pattern, when(s.Ops.HasTables, handler))
		return
	}
	guarded := s.guard(false, when(s.Ops.Recovery.MayServe, handler))
	handle(s.mux, method, pattern, guarded)
	handle(s.public, method, pattern, guarded)
}

// RouteAlways adds a route that needs a key, and answers also while the database is away.
func (s *Server) RouteAlways(method, pattern string, handler web.Handler) {
	handle(s.mux, method, pattern, s.guard(true, handler))
}

func when(ready func() error, handler web.Handler) web.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if err := ops.Await(r.Context(), ready); err != nil {
			return err
		}
		return handler(w, r)
	}
}

func handle(mux *chi.Mux, method, pattern string, handler http.Handler) {
	mux.Method(method, pattern, handler)
	if method == http.MethodGet {
		mux.Method(http.MethodHead, pattern, handler)
	}
}

// Routes lists what is served.
func (s *Server) Routes() chi.Routes { return s.mux }

// Serve answers every route until ctx ends.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	defer context.AfterFunc(ctx, func() { s.stopping.Store(true) })()
	return s.serve(ctx, listener, s.mux)
}

// ServePublic answers the outputs' public routes, and no others.
func (s *Server) ServePublic(ctx context.Context, listener net.Listener) error {
	return s.serve(ctx, listener, s.public)
}

func (s *Server) serve(ctx context.Context, listener net.Listener, routes http.Handler) error {
	requests, cutOff := context.WithCancel(context.WithoutCancel(ctx))
	defer cutOff()
	server := &http.Server{
		Handler: routes, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 64 << 10,
		BaseContext:    func(net.Listener) context.Context { return requests }, ErrorLog: errorLog(s.Log),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(watchedListener{listener, ctx}) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	deadline, cancel := context.WithTimeout(requests, shutdownTimeout)
	defer cancel()
	if server.Shutdown(deadline) != nil {
		_ = server.Close() // The requests that are left have had their time.
	}
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
