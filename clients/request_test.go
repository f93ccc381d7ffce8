package clients

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/budget"
)

func TestEveryTryOfARequestReadsIntoOneBuffer(t *testing.T) {
	page, caller := strings.Repeat("down for maintenance ", 10_000), Caller{Memory: budget.New(1 << 20).Lease()}
	for _, length := range []int64{int64(len(page)), -1} {
		var r request
		try := func() *byte {
			body, err := r.read(&http.Response{ContentLength: length, Body: io.NopCloser(strings.NewReader(page))}, caller)
			require.NoError(t, err)
			require.Equal(t, page, string(body))
			return &body[0]
		}
		first := try()
		assert.Same(t, first, try())
	}
}
