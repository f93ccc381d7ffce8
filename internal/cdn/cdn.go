// Package cdn purges changed URLs from Fastly, in the background and across restarts.
package cdn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
)

// Kind is the job kind of purges. A job's key is the path to purge, and the purge of a removal is urgent.
const Kind queue.Kind = "purge"

const (
	purgesAtOnce = 16
	purgeTimeout = 10 * time.Second
	// longestBackoff is short, since taken-down content stays in the CDN until its purge gets through.
	longestBackoff = 8 * time.Second
)

// CDN queues and sends purges. It does nothing unless its settings name a host.
type CDN struct{ host, key, apiURL string }

// Settings lists the settings, bound to c. Call Validate once they are read.
func (c *CDN) Settings() []config.Setting {
	return []config.Setting{
		{Flag: "cdnHost", Env: "CDN_HOST", Usage: "host name whose changed URLs are purged", Value: config.Value{Set: c.setHost}},
		{Flag: "fastlyAPIKey", Env: "FASTLY_API_KEY", Usage: "key for purges", Value: config.Text(&c.key)},
		{
			Flag: "fastlyAPIURL", Env: "FASTLY_API_URL", Default: "https://api.fastly.com", Usage: "address of Fastly's API",
			Value: config.HTTP(&c.apiURL),
		},
	}
}

// setHost takes a host name, or a URL that has only a host.
func (c *CDN) setHost(text string) error {
	c.host = strings.ToLower(strings.TrimRight(text, "/"))
	c.host = strings.TrimPrefix(strings.TrimPrefix(c.host, "https://"), "http://")
	if address, err := url.Parse("//" + c.host); err != nil || c.host == "" || address.Host != c.host {
		return errors.New("it is not a host name, such as www.example.com")
	}
	return nil
}

// Validate checks the settings against each other.
func (c *CDN) Validate() error {
	if (c.host == "") != (c.key == "") {
		return errors.New("CDN_HOST and FASTLY_API_KEY must be set together")
	}
	return nil
}

// Enabled reports whether there is a CDN.
func (c *CDN) Enabled() bool { return c.host != "" }

// Purge queues a purge of an unescaped path, such as /pages/help, in the transaction that makes its new answer visible.
// Where something was removed, the purge goes first, and the CDN may not serve the old answer while it fetches the new one.
func (c *CDN) Purge(tx sqldb.Querier, path string, removed bool) {
	if !c.Enabled() {
		return
	}
	job := queue.Job{Kind: Kind, Key: path}
	if removed {
		job.Priority = queue.Urgent
	}
	tx.Defer(queue.Add(job)...)
}

// Run sends the purges until ctx ends.
func (c *CDN) Run(ctx context.Context, jobs *queue.Queue) {
	if !c.Enabled() {
		return
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: purgesAtOnce, IdleConnTimeout: time.Minute}
	defer transport.CloseIdleConnections()
	jobs.Run(ctx, queue.Everything, queue.Worker{
		Kind: Kind, Slots: purgesAtOnce, LongestBackoff: longestBackoff,
		Do: queue.Each(func(ctx context.Context, job *queue.Job) error { return c.send(ctx, transport, job) }),
	})
}

// send makes one purge request. It follows no redirect, which would carry the API key to another address.
func (c *CDN) send(ctx context.Context, transport http.RoundTripper, job *queue.Job) error {
	ctx, cancel := context.WithTimeout(ctx, purgeTimeout)
	defer cancel()
	address := strings.TrimRight(c.apiURL, "/") + "/purge/" + c.host + (&url.URL{Path: job.Key}).EscapedPath()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Fastly-Key", c.key)
	if job.Priority != queue.Urgent {
		request.Header.Set("Fastly-Soft-Purge", "1")
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 4<<10) // Reading to the end keeps the connection.
	// Fastly answers 200 for a URL that it does not hold, so a 404 means that nothing was purged.
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("purging %s: Fastly answered %s", job.Key, response.Status)
	}
	return nil
}
