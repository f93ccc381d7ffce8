package server

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"log"
	"net/http"
	"slices"
	"strings"

	"github.com/go-chi/chi/v5/middleware"
	"github.com/sirupsen/logrus"

	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/web"
)

func protected(path string) bool {
	first, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	return first == "admin" || first == "preview" || first == "console"
}

// scopedPaths lists the paths, each with all beneath it, to which some scopes are confined.
var scopedPaths = map[config.Scope][]string{
	config.Publish: {"/admin/content", "/admin/fronts", "/admin/recipes/curation", "/preview"},
	config.Consume: {"/admin/messages"},
}

// isInScope reports whether a key's scope allows the request's path. Like the router, it compares the path as it was sent.
func isInScope(scope config.Scope, r *http.Request) bool {
	paths, confined := scopedPaths[scope]
	path := cmp.Or(r.URL.RawPath, r.URL.Path) + "/"
	return !confined || slices.ContainsFunc(paths, func(allowed string) bool { return strings.HasPrefix(path, allowed+"/") })
}

// guard checks the key where one is needed, refuses changes from another site's page, and logs who changes what.
func (s *Server) guard(needsKey bool, handler web.Handler) http.Handler {
	sameOrigin := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		var key config.Key
		if needsKey {
			key = s.keyOf(r)
			w.Header().Set("X-Frame-Options", "DENY")
		}
		changes := r.Method != http.MethodGet && r.Method != http.MethodHead
		answer := handler
		switch {
		case needsKey && key.Name == "":
			w.Header().Set("WWW-Authenticate", `Basic realm="post-publication-combiner"`)
			answer = refuse(http.StatusUnauthorized, "this route needs a key from API_KEYS, as X-Api-Key or as the basic-auth password")
		case !isInScope(key.Scope, r):
			answer = refuse(http.StatusForbidden, "this key may only use "+strings.Join(scopedPaths[key.Scope], ", "))
		case changes && key.Scope == config.ReadOnly:
			answer = refuse(http.StatusForbidden, "this key may only read")
		case sameOrigin.Check(r) != nil:
			answer = refuse(http.StatusForbidden, "a change may not come from another site's page")
		}
		if changes && key.Name != "" {
			recorded := middleware.NewWrapResponseWriter(w, r.ProtoMajor)
			w = recorded
			defer func() {
				fields := logrus.Fields{"key_name": key.Name, "method": r.Method, "path": r.URL.RequestURI(), "status": recorded.Status()}
				s.Log.WithFields(fields).Info("A change was asked for")
			}()
		}
		caller := web.Caller{KeyName: key.Name, ReadOnly: key.Scope == config.ReadOnly, Log: s.Log}
		caller.ErrorPage = s.errorPage
		if needsKey {
			caller.ErrorPage = s.OperatorsErrorPage
		}
		answer.ServeHTTP(w, r.WithContext(web.WithCaller(r.Context(), caller)))
	})
}

func refuse(status int, message string) web.Handler {
	return func(http.ResponseWriter, *http.Request) error { return &web.Error{Status: status, Message: message} }
}

// keyOf returns the request's key, or the zero Key if it has no valid key. It compares hashes, so that timing reveals
// neither a secret nor its length.
func (s *Server) keyOf(r *http.Request) (found config.Key) {
	_, password, _ := r.BasicAuth()
	given := sha256.Sum256([]byte(cmp.Or(r.Header.Get("X-Api-Key"), password)))
	for _, key := range s.Config.Keys {
		if wanted := sha256.Sum256([]byte(key.Secret)); subtle.ConstantTimeCompare(given[:], wanted[:]) == 1 {
			found = key
		}
	}
	return found
}

// errorLog turns net/http's own complaints into JSON lines.
func errorLog(to logrus.FieldLogger) *log.Logger { return log.New(logWriter{to}, "", 0) }

type logWriter struct{ logrus.FieldLogger }

func (w logWriter) Write(line []byte) (int, error) {
	w.Error(strings.TrimSpace(string(line)))
	return len(line), nil
}
