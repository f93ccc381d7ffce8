package testbed

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// Purge is a request that the CDN has been sent, and the status that it answered with.
type Purge struct {
	Path   string
	Soft   bool
	Status int
}

// CDN stands in for the call of Fastly's API that purges one URL.
type CDN struct {
	bed *Bed

	mu     sync.Mutex
	answer func(Purge) int
	purges []Purge
}

// UseCDN gives later replicas a CDN.
func (b *Bed) UseCDN() *CDN {
	const host, key = "cdn.example", "purge-secret"
	c := &CDN{bed: b}
	b.Env["CDN_HOST"], b.Env["FASTLY_API_KEY"] = host, key
	b.Env["FASTLY_API_URL"] = b.Serve(func(w http.ResponseWriter, r *http.Request) {
		path, found := strings.CutPrefix(r.URL.Path, "/purge/"+host+"/")
		if !found || r.Method != http.MethodPost || r.Header.Get("Fastly-Key") != key {
			b.T.Errorf("the CDN was sent %s %s, which is no purge of its host with its key", r.Method, r.URL)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.WriteHeader(c.take(Purge{"/" + path, r.Header.Get("Fastly-Soft-Purge") == "1", http.StatusOK}))
		_, _ = io.WriteString(w, `{"status":"ok","id":"1"}`)
	})
	return c
}

func (c *CDN) take(p Purge) int {
	c.mu.Lock()
	answer := c.answer
	c.mu.Unlock()
	if answer != nil {
		p.Status = answer(p)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.purges = append(c.purges, p)
	return p.Status
}

// Answer chooses the status of later purges; nil is 200.
func (c *CDN) Answer(answer func(Purge) int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answer = answer
}

// Purges lists those that have been answered.
func (c *CDN) Purges() []Purge {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.purges)
}

// Await waits for a purge.
func (c *CDN) Await(want Purge) {
	c.bed.T.Helper()
	c.bed.Eventually("a purge of "+want.Path, func() bool { return slices.Contains(c.Purges(), want) })
}
