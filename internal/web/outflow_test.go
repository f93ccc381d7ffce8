package web_test

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/web"
)

// stalled is a reader that takes nothing until it is told to.
type stalled struct {
	http.ResponseWriter
	until chan struct{}
}

func (s stalled) Write(body []byte) (int, error) {
	<-s.until
	return len(body), nil
}

func TestSlowReadersShareABodyAndCannotHoldMany(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		outflow, request := web.NewOutflow(budget.New(budget.Total)), httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
		page := func(bytes int) *web.Encoded { return web.Resource{Body: make([]byte, bytes)}.Encode(false) }
		until := make(chan struct{})
		var readers sync.WaitGroup
		for _, held := range []*web.Encoded{page(8 << 20), page(8 << 20), page(1 << 20)} {
			for range 20 {
				readers.Go(func() { assert.NoError(t, outflow.Serve(stalled{httptest.NewRecorder(), until}, request, held)) })
			}
		}
		synctest.Wait()
		assert.ErrorContains(t, outflow.Serve(httptest.NewRecorder(), request, page(2<<20)), "too many large pages")
		assert.NoError(t, outflow.Serve(httptest.NewRecorder(), request, page(200<<10)), "an ordinary page has room of its own")
		close(until)
		readers.Wait()
		assert.NoError(t, outflow.Serve(httptest.NewRecorder(), request, page(2<<20)))
	})
}
