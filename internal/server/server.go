// Package server is the HTTP side: routing, API keys, health, the force route, the operator's routes and the console.
// It may import every package but service and the outputs' own.
package server

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/sirupsen/logrus"
	"golang.org/x/sync/errgroup"

	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/output"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/processor"
)

const (
	// startPatience is how long a request that comes right after the start waits for the tables.
	startPatience = 3 * time.Second
	// shutdownTimeout lets a force request finish, within the 20 s that a stop may take.
	shutdownTimeout = 15 * time.Second
	// adminTimeout bounds an operator's request while Kafka or the database is away.
	adminTimeout = 25 * time.Second
	maxBodyBytes = 4 << 20
)

// Parts is what the routes act on.
type Parts struct {
	Config    *config.Config
	DB        *store.Store
	Cluster   *stream.Cluster
	Upstream  processor.Upstream
	Processor *processor.Processor
	Outputs   *output.Set
	Registry  *prometheus.Registry
	// API is api.yml.
	API []byte
	Log logrus.FieldLogger
}

// Server answers on the service's port.
type Server struct {
	Parts
	mux      *chi.Mux
	health   *health
	console  *console
	migrated chan struct{}
	stopping atomic.Bool
}

// New has the service's own routes. Outputs add theirs through Route.
func New(parts Parts) *Server {
	s := &Server{Parts: parts, mux: chi.NewMux(), migrated: make(chan struct{})}
	s.health = newHealth(s.checks())
	s.Registry.MustRegister(statusCollector{s})
	s.mux.NotFound(s.unrouted)
	s.mux.MethodNotAllowed(s.unrouted)
	s.probeRoutes()
	s.profileRoutes()
	s.adminRoutes()
	s.console = newConsole(s)

	needsKey := s.Outputs.Public()
	if s.Config.ForceRequiresKey != nil {
		needsKey = *s.Config.ForceRequiresKey
	}
	force := s.guard(needsKey, s.force)
	s.mux.Post(forcePattern, func(w http.ResponseWriter, r *http.Request) {
		if s.mux.Find(chi.NewRouteContext(), http.MethodGet, r.URL.Path) != "" { // It is another route's path, and no UUID was meant.
			s.unrouted(w, r)
		} else {
			force.ServeHTTP(w, r)
		}
	})
	return s
}

// Route adds a route that needs the database. It is a web.Routes.
func (s *Server) Route(method, pattern string, handler web.Handler) {
	s.handle(method, pattern, s.guard(protected(pattern), s.withTables(handler)))
}

func (s *Server) withTables(handler web.Handler) web.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if err := s.awaitTables(r.Context()); err != nil {
			return web.Errorf(http.StatusServiceUnavailable, "%v", err)
		}
		return handler(w, r)
	}
}

func (s *Server) handle(method, pattern string, handler http.Handler) {
	if s.mux.Method(method, pattern, handler); method == http.MethodGet {
		s.mux.Method(http.MethodHead, pattern, handler)
	}
}

// Routes lists what is served.
func (s *Server) Routes() chi.Routes { return s.mux }

// Migrated says that the tables are ready.
func (s *Server) Migrated() { close(s.migrated) }

var errNoTables = errors.New("the database has not been reached since the start")

func (s *Server) awaitTables(ctx context.Context) error {
	if s.hasTables() {
		return nil
	}
	select {
	case <-s.migrated:
		return nil
	case <-ctx.Done():
	case <-time.After(startPatience):
	}
	return errNoTables
}

func (s *Server) hasTables() bool {
	select {
	case <-s.migrated:
		return true
	default:
		return false
	}
}

func (s *Server) unrouted(w http.ResponseWriter, r *http.Request) {
	s.guard(protected(r.URL.Path), func(w http.ResponseWriter, r *http.Request) error {
		allowed := slices.DeleteFunc([]string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodDelete}, func(method string) bool {
			pattern := s.mux.Find(chi.NewRouteContext(), method, r.URL.EscapedPath())
			return pattern == "" || pattern == forcePattern && !isUUID(r.URL.Path[1:])
		})
		if len(allowed) == 0 {
			return web.Errorf(http.StatusNotFound, "there is no such route; /__api lists them")
		}
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		return web.Errorf(http.StatusMethodNotAllowed, "this route takes %s", strings.Join(allowed, ", "))
	}).ServeHTTP(w, r)
}

// Run serves, and keeps the health checks current, until ctx ends.
func (s *Server) Run(ctx context.Context, listener net.Listener) error {
	requests, cutOff := context.WithCancel(context.WithoutCancel(ctx))
	defer cutOff()
	server := &http.Server{
		Handler: s.mux, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
		BaseContext: func(net.Listener) context.Context { return requests }, ErrorLog: errorLog(s.Log),
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.health.run(ctx) })
	group.Go(func() error { return s.console.meter.run(ctx) })
	group.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	<-ctx.Done()
	s.stopping.Store(true)
	deadline, cancel := context.WithTimeout(requests, shutdownTimeout)
	defer cancel()
	if server.Shutdown(deadline) != nil {
		_ = server.Close() // The requests that are left have had their time.
	}
	return group.Wait()
}
