package cdn_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/cdn"
	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/test/testbed"
)

func configured(env testbed.Env) (*cdn.CDN, error) {
	network := new(cdn.CDN)
	if err := config.Read(config.Environment(func(name string) string { return env[name] }), network.Settings()); err != nil {
		return nil, err
	}
	return network, network.Validate()
}

// purger is a CDN with its queue, and a stand-in for Fastly's API.
type purger struct {
	*cdn.CDN
	t    *testing.T
	db   *sqldb.DB
	jobs *queue.Queue
}

func newPurger(t *testing.T, api http.HandlerFunc) purger {
	t.Helper()
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	env := testbed.Env{"CDN_HOST": "https://WWW.example.com/", "FASTLY_API_KEY": "secret", "FASTLY_API_URL": server.URL}
	network, err := configured(env)
	require.NoError(t, err)
	db := testbed.Database(t)
	return purger{network, t, db, queue.New(db, testbed.QuietLog())}
}

// purge queues a purge in a transaction that ends with outcome.
func (p purger) purge(path string, removed bool, outcome error) {
	p.t.Helper()
	require.ErrorIs(p.t, p.db.Write(p.t.Context(), func(tx sqldb.Querier) error {
		p.Purge(tx, path, removed)
		return outcome
	}), outcome)
}

// drain sends purges until none is queued.
func (p purger) drain() {
	p.t.Helper()
	ctx, stop := context.WithTimeout(p.t.Context(), testbed.Timeout)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { p.Run(ctx, p.jobs) })
	require.NoError(p.t, p.jobs.Await(ctx, cdn.Kind, ""))
}

func TestAChangeIsPurgedSoftlyAndARemovalOutright(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	isSoft := map[string]bool{}
	p := newPurger(t, func(_ http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "secret", r.Header.Get("Fastly-Key"))
		mu.Lock()
		defer mu.Unlock()
		isSoft[r.Method+" "+r.RequestURI] = r.Header.Get("Fastly-Soft-Purge") == "1"
	})
	p.purge("/pages/café?", false, nil)
	p.purge("/pages/removed", true, nil)
	p.purge("/pages/removed", false, nil) // A later change does not soften the removal's purge.
	p.purge("/pages/rolled-back", true, errors.New("the transaction fails"))
	p.drain()

	assert.Equal(t, map[string]bool{
		"POST /purge/www.example.com/pages/caf%C3%A9%3F": true,
		"POST /purge/www.example.com/pages/removed":      false,
	}, isSoft)
}

func TestAPurgeIsRepeatedUntilItIsAnswered200AndFollowsNoRedirect(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusNotFound, http.StatusTemporaryRedirect} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			t.Parallel()
			var requests atomic.Int32
			p := newPurger(t, func(w http.ResponseWriter, r *http.Request) {
				assert.Equal(t, "/purge/www.example.com/help", r.URL.Path)
				if requests.Add(1) == 1 {
					w.Header().Set("Location", "/elsewhere")
					w.WriteHeader(status)
				}
			})
			p.purge("/help", true, nil)
			p.drain()
			assert.EqualValues(t, 2, requests.Load())
		})
	}
}

func TestNothingIsQueuedWithoutAHost(t *testing.T) {
	t.Parallel()
	db := testbed.Database(t)
	p := purger{new(cdn.CDN), t, db, queue.New(db, testbed.QuietLog())}
	p.purge("/help", true, nil)
	queued, err := p.jobs.Any(t.Context(), cdn.Kind)
	require.NoError(t, err)
	assert.False(t, queued)
}

func TestBadSettingsAreRefused(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ host, key, want string }{
		{"www.example.com", "", "must be set together"},
		{"", "secret", "must be set together"},
		{"www.example.com/news", "secret", "not a host name"},
		{"editor@www.example.com", "secret", "not a host name"},
	} {
		_, err := configured(testbed.Env{"CDN_HOST": test.host, "FASTLY_API_KEY": test.key})
		assert.ErrorContains(t, err, test.want, test.host)
	}
}
