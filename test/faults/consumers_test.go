package faults

import (
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"post-publication-combiner/model"
	"post-publication-combiner/outputs/messages"
	"post-publication-combiner/test/testbed"
)

// consumer keeps the highest version of each document, as docs/consumers.md tells a consumer to.
type consumer struct {
	name string

	mu      sync.Mutex
	highest map[model.UUID]gjson.Result
	taken   int
}

func newConsumer(name string) *consumer {
	return &consumer{name: name, highest: map[model.UUID]gjson.Result{}}
}

func (c *consumer) take(message gjson.Result) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.taken++
	id := model.UUID(strings.Clone(message.Get("uuid").Str))
	if message.Get("version").Int() > c.highest[id].Get("version").Int() {
		c.highest[id] = gjson.Parse(strings.Clone(message.Raw))
	}
}

// judge lists the documents of which the consumer's copy differs from the model.
func (c *consumer) judge(w *world) (wrong []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for n, d := range w.documents {
		if message := c.highest[testbed.ID(n)]; !w.currentWithDependencies(n, message) {
			wrong = append(wrong, fmt.Sprintf("%s has %s for %s, not %+v", c.name, message.Raw, testbed.ID(n), d))
		}
	}
	return wrong
}

// feedReader follows the change feed, and sends each request to any replica.
type feedReader struct {
	*consumer
	site   *site
	cursor string
	// restarts counts the cursors that were refused with 410.
	restarts int
}

// poll reads on to the end of the feed, or until a replica fails to answer.
func (r *feedReader) poll() {
	for {
		page := r.site.anyReplica().Admin(http.MethodGet, messages.Route+"?after="+url.QueryEscape(r.cursor), "")
		if page.Status == http.StatusGone {
			r.cursor = ""
			r.restarts++
		}
		if page.Status != http.StatusOK {
			return
		}
		changed := page.Get("messages").Array()
		for _, message := range changed {
			r.take(message)
		}
		r.cursor = page.Text("cursor")
		if len(changed) == 0 {
			return
		}
	}
}

// useReceiver sets up a webhook's receiver that checks each signature, and refuses one request in a hundred.
func useReceiver(bed *testbed.Bed) *consumer {
	c, secret := newConsumer("the webhook's receiver"), "whsec_"+base64.StdEncoding.EncodeToString(make([]byte, 32))
	verifier, err := standardwebhooks.NewWebhook(secret)
	require.NoError(bed.T, err)
	bed.Env["WEBHOOK_SECRET"] = secret
	bed.Env["WEBHOOK_URLS"] = bed.Serve(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || rand.IntN(100) == 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		assert.NoError(bed.T, verifier.Verify(body, r.Header))
		c.take(gjson.GetBytes(body, "data"))
	})
	return c
}

// pollUntil calls poll five times a second, until stop is closed.
func pollUntil(stop <-chan struct{}, poll func()) {
	for ticks := time.Tick(200 * time.Millisecond); ; {
		select {
		case <-stop:
			return
		case <-ticks:
			poll()
		}
	}
}
