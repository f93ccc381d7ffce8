package web_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"post-publication-combiner/internal/web"
)

func TestNoAnswerIsLeftToTheCDNsFallbackLifetime(t *testing.T) {
	t.Parallel()
	for want, handlers := range map[string][]web.Handler{
		"private, no-store": {
			func(w http.ResponseWriter, _ *http.Request) error {
				w.Header().Set("Cache-Control", web.CachePurged)
				return web.Errorf(http.StatusNotFound, "nothing is here")
			},
			func(w http.ResponseWriter, r *http.Request) error {
				http.Redirect(w, r, "/there", http.StatusMovedPermanently)
				return nil
			},
			web.Resource{Body: []byte("no value")}.Serve,
		},
		"private, no-cache":  {web.Resource{CacheControl: web.CacheUnpurged}.Serve},
		"public, max-age=60": {web.Resource{CacheControl: web.CachePurged}.Serve},
	} {
		for _, handler := range handlers {
			answer := httptest.NewRecorder()
			handler.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
			assert.Equal(t, []string{want}, answer.Header().Values("Cache-Control"))
		}
	}
}
