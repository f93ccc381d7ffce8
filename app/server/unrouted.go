package server

import (
	"net/http"
	"slices"
	"strings"

	"github.com/go-chi/chi/v5"

	"post-publication-combiner/internal/web"
)

// SetSite installs the public site's error page and its handler for unrouted paths. Call it before Serve.
func (s *Server) SetSite(site web.Site) {
	s.errorPage = site.ErrorPage
	if site.Unrouted != nil {
		s.ownAddresses = s.guard(false, when(s.Ops.Recovery.MayServe, site.Unrouted))
	}
}

// Routed reports whether the service reserves a path on either port, so that no page may be published there.
func (s *Server) Routed(path string) bool {
	return protected(path) || s.mux.Find(chi.NewRouteContext(), http.MethodGet, path) != ""
}

func (s *Server) unrouted(w http.ResponseWriter, r *http.Request) {
	s.answerUnrouted(w, r, s.mux, protected(r.URL.Path), "there is no such route; /__api lists them")
}

func (s *Server) unroutedInPublic(w http.ResponseWriter, r *http.Request) {
	s.answerUnrouted(w, r, s.public, false, "there is nothing at this address")
}

func (s *Server) answerUnrouted(w http.ResponseWriter, r *http.Request, mux *chi.Mux, needsKey bool, notFound string) {
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	if reads && s.ownAddresses != nil && !s.Routed(r.URL.Path) {
		s.ownAddresses.ServeHTTP(w, r)
		return
	}
	s.guard(needsKey, func(w http.ResponseWriter, r *http.Request) error {
		methods := []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}
		allowed := slices.DeleteFunc(methods, func(method string) bool {
			pattern := mux.Find(chi.NewRouteContext(), method, r.URL.EscapedPath())
			return pattern == "" || pattern == forcePattern && !isUUID(r.URL.Path[1:])
		})
		if len(allowed) == 0 {
			return web.Errorf(http.StatusNotFound, "%s", notFound)
		}
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		return web.Errorf(http.StatusMethodNotAllowed, "this route takes %s", strings.Join(allowed, ", "))
	}).ServeHTTP(w, r)
}
