package outputs

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/url"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"post-publication-combiner/clients"
	"post-publication-combiner/config"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/store"
)

const (
	purgeBatch = 16
	// purgeLease is when another replica takes over a purge that was begun and not finished.
	purgeLease = 15 * time.Second
	// maxPurgeBackoff is short, since taken-down content stays in the CDN until its purge gets through.
	maxPurgeBackoff = 8 * time.Second
)

// CDN purges changed URLs, in the background and across restarts.
type CDN struct {
	host, key, apiURL string
	fastly            *clients.Fastly
	env               Env
}

func (c *CDN) settings() []config.Setting {
	return []config.Setting{
		{Flag: "cdnHost", Env: "CDN_HOST", Usage: "host name whose changed URLs are purged", Value: config.Value{Set: c.setHost}},
		{Flag: "fastlyAPIKey", Env: "FASTLY_API_KEY", Usage: "key for purges", Value: config.Text(&c.key)},
		{Flag: "fastlyAPIURL", Env: "FASTLY_API_URL", Default: "https://api.fastly.com", Usage: "address of Fastly's API", Value: config.HTTP(&c.apiURL)},
	}
}

// setHost also takes the host as a URL.
func (c *CDN) setHost(text string) error {
	c.host = strings.ToLower(strings.TrimRight(text, "/"))
	c.host = strings.TrimPrefix(strings.TrimPrefix(c.host, "https://"), "http://")
	if address, err := url.Parse("//" + c.host); err != nil || c.host == "" || address.Host != c.host {
		return errors.New("it is not a host name, such as www.example.com")
	}
	return nil
}

func (c *CDN) open(env Env) error {
	if (c.host == "") != (c.key == "") {
		return errors.New("CDN_HOST and FASTLY_API_KEY must be set together")
	}
	c.env, c.fastly = env, env.Clients.Fastly(c.apiURL, c.host, c.key)
	return nil
}

func (c *CDN) enabled() bool { return c.host != "" }

// Purge queues a purge of an unescaped path, such as /pages/help, in the transaction that makes its new answer visible.
// Where something was removed, the CDN may not serve the old answer while it fetches the new one.
func (c *CDN) Purge(q store.Querier, path string, removed bool) error {
	if !c.enabled() {
		return nil
	}
	// A path keeps its place in the queue, or one that changes every second would never reach the front.
	_, err := q.Exec(`INSERT INTO purges (path, removed, stamp, due, attempts) VALUES ($1, $2, $3, $4, 0)
		ON CONFLICT (path) DO UPDATE SET removed = purges.removed OR excluded.removed, stamp = excluded.stamp,
		due = CASE WHEN purges.due < excluded.due THEN purges.due ELSE excluded.due END`,
		path, removed, rand.Int64(), time.Now().UnixMilli())
	return err
}

type purge struct {
	path     string
	removed  bool
	stamp    int64
	attempts int
}

func (c *CDN) run(ctx context.Context) error {
	if c.enabled() {
		Repeat(ctx, c.env.Log, "purge the CDN", c.step)
	}
	return nil
}

func (c *CDN) step(ctx context.Context) (more bool, err error) {
	due, err := c.lease(ctx)
	if err != nil {
		return false, err
	}
	var senders errgroup.Group
	for _, p := range due {
		senders.Go(func() error { return c.send(ctx, p) })
	}
	return len(due) == purgeBatch, senders.Wait()
}

func (c *CDN) lease(ctx context.Context) (due []purge, err error) {
	now := time.Now()
	if found, err := c.env.DB.Read(ctx).Row(`SELECT 1 FROM purges WHERE due <= $1 LIMIT 1`, now.UnixMilli()).Scan(new(int)); !found {
		return nil, err
	}
	err = c.env.DB.Write(ctx, func(q store.Querier) error {
		due, err = store.All(q, func(p *purge) []any { return []any{&p.path, &p.removed, &p.stamp, &p.attempts} },
			`WITH batch AS (SELECT path FROM purges WHERE due <= $1 ORDER BY due LIMIT $3`+skipLocked(c.env.DB)+`)
			UPDATE purges SET due = $2 WHERE path IN (SELECT path FROM batch) RETURNING path, removed, stamp, attempts`,
			now.UnixMilli(), now.Add(purgeLease).UnixMilli(), purgeBatch)
		return err
	})
	return due, err
}

func (c *CDN) send(ctx context.Context, p purge) error {
	failure := c.fastly.Purge(ctx, p.path, !p.removed)
	ctx, cancel := wait.Grace(ctx, time.Second)
	defer cancel()
	return errors.Join(failure, c.env.DB.Write(ctx, func(q store.Querier) (err error) {
		if failure == nil {
			_, err = q.Exec(`DELETE FROM purges WHERE path = $1 AND stamp = $2`, p.path, p.stamp)
		} else {
			due := time.Now().Add(min(time.Second<<min(p.attempts, 10), maxPurgeBackoff))
			_, err = q.Exec(`UPDATE purges SET due = $3, attempts = attempts + 1 WHERE path = $1 AND stamp = $2`, p.path, p.stamp, due.UnixMilli())
		}
		return err
	}))
}

func (c *CDN) status(ctx context.Context) (Status, error) {
	status := Status{Output: "cdn"}
	_, err := c.env.DB.Read(ctx).Row(`SELECT count(*), count(*) FILTER (WHERE attempts > 0) FROM purges`).Scan(&status.Backlog, &status.Problems)
	return status, err
}
