package server

import (
	"cmp"
	"io"
	"net/http"
	"net/http/pprof"
	"runtime"
	"runtime/debug"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"post-publication-combiner/app/health"
	"post-publication-combiner/internal/web"
)

// Name is the service's name in logs and health checks.
const Name = "post-publication-combiner"

// A build may set these variables with -ldflags -X. Otherwise BuildInfo uses what the Go toolchain has recorded.
var version, repository, revision, dateTime string

// Build is the answer of /__build-info.
type Build struct {
	Version    string `json:"version"`
	Repository string `json:"repository"`
	Revision   string `json:"revision"`
	Builder    string `json:"builder"`
	DateTime   string `json:"dateTime"`
}

// BuildInfo describes this binary.
func BuildInfo() Build {
	recorded := map[string]string{}
	if info, ok := debug.ReadBuildInfo(); ok {
		recorded["version"], recorded["path"] = info.Main.Version, info.Main.Path
		for _, setting := range info.Settings {
			recorded[setting.Key] = setting.Value
		}
	}
	const unknown = "unknown"
	return Build{
		cmp.Or(version, recorded["version"], unknown), cmp.Or(repository, recorded["path"], unknown),
		cmp.Or(revision, recorded["vcs.revision"], unknown), runtime.Version(), cmp.Or(dateTime, recorded["vcs.time"], unknown),
	}
}

// probeRoutes adds the routes that need neither a key nor the database, and so answer as soon as the port is open.
func (s *Server) probeRoutes() {
	get := func(pattern string, handler web.Handler) { handle(s.mux, http.MethodGet, pattern, handler) }
	get("/__health", func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("Cache-Control", web.CacheUnpurged)
		return web.JSON(w, http.StatusOK, s.health(r))
	})
	get("/__gtg", probe("OK", func(r *http.Request) string { return s.health(r).NotGoodToGo() }))
	get("/__live", probe("OK", func(r *http.Request) string { return s.health(r).Wedged() }))
	get("/__ready", probe("OK", s.unready))
	get("/__ping", probe("pong", func(*http.Request) string { return "" }))
	get("/__build-info", func(w http.ResponseWriter, _ *http.Request) error { return web.JSON(w, http.StatusOK, BuildInfo()) })
	get("/__api", web.Resource{ContentType: "application/yaml", CacheControl: web.CacheUnpurged, Body: s.API}.Serve)
	handle(s.mux, http.MethodGet, "/metrics", promhttp.HandlerFor(s.Registry, promhttp.HandlerOpts{}))
}

// hidesCauses reports whether error details, which may name hosts, must be left out of the response. That is so when the public may reach
// the port and the caller has no operator's key.
func (s *Server) hidesCauses(r *http.Request) bool {
	key := s.keyOf(r)
	return s.Ops.Outputs.Public() && (key.Name == "" || !isInScope(key.Scope, r))
}

func (s *Server) health(r *http.Request) health.Report {
	if s.hidesCauses(r) {
		return s.Ops.Health.Report().ForThePublic()
	}
	return s.Ops.Health.Report()
}

// unready returns why the replica cannot serve requests, or "" if it is ready.
func (s *Server) unready(*http.Request) string {
	err := s.Ops.HasTables()
	if err == nil && s.Ops.Outputs.Public() {
		err = s.Ops.Recovery.MayServe()
	}
	switch {
	case s.stopping.Load():
		return "the service is stopping"
	case err != nil:
		return err.Error()
	}
	return ""
}

func probe(good string, problem func(*http.Request) string) web.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("Content-Type", "text/plain; charset=US-ASCII")
		w.Header().Set("Cache-Control", web.CacheUnpurged)
		found := problem(r)
		if found != "" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = io.WriteString(w, cmp.Or(found, good)) // A failure means that the caller has gone.
		return nil
	}
}

// profileRoutes adds the pprof routes, except cmdline, which would show secrets that were given as flags.
func (s *Server) profileRoutes() {
	s.RouteAlways(http.MethodGet, "/admin/pprof/{profile}", func(w http.ResponseWriter, r *http.Request) error {
		switch name := web.Param(r, "profile"); name {
		case "profile":
			pprof.Profile(w, r)
		case "trace":
			pprof.Trace(w, r)
		case "heap", "allocs", "goroutine":
			pprof.Handler(name).ServeHTTP(w, r)
		default:
			return web.Errorf(http.StatusNotFound, "the profiles are profile, trace, heap, allocs and goroutine")
		}
		return nil
	})
}
