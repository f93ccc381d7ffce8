package pages

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/outputs/site"
)

// The mirror is the site as static files. A path is queued in the transaction that changes its answer, as urgent
// where something is removed, and any replica then writes what the path answers by that time.

const (
	// fileKind writes the file of a base path, and indexKind a file of the site's own, by its address.
	fileKind  queue.Kind = "page-file"
	indexKind queue.Kind = "page-index"

	mirrorFolder = "site"
	indexFile    = "index.html"
	notFoundURL  = "/404.html"

	// Each file is written at most so often, unless something is removed from it.
	homePause, sitemapPause = time.Second, 10 * time.Second
	// hiddenPause is for a hidden page, which comes back with no change to its claim if the removal is undone in time.
	hiddenPause = 5 * time.Second
)

func (o *Output) mirrorWorkers() []queue.Worker {
	return []queue.Worker{
		{Kind: fileKind, Do: queue.Each(o.mirrorPath), Slots: 32, LongestBackoff: 4 * time.Second, RepeatIfLost: true},
		{Kind: indexKind, Do: queue.Each(o.mirrorIndex), Slots: 3, LongestBackoff: 4 * time.Second, RepeatIfLost: true},
	}
}

// fileKey is where a web server looks for the page at an unescaped address. It is "" where no file can be: past the
// limits of a file system or of S3, or beneath a name that is a file's.
func fileKey(address string) string {
	const maxSegment, maxKey = 255, 900
	unusable := func(segment string) bool {
		return len(segment) > maxSegment || segment == indexFile || segment == notFoundURL[1:]
	}
	if len(address) > maxKey || slices.ContainsFunc(strings.Split(address, "/"), unusable) {
		return ""
	}
	return path.Join(mirrorFolder, address, indexFile)
}

// keysOf gives a base path's file, and the one that it would have with the other SITE_ADDRESSES. Either may be "".
func (o *Output) keysOf(basePath string) (key, other string) {
	keyUnder := func(addresses site.Addresses) string {
		address, _ := url.PathUnescape(addresses.Public(site.DocumentURL(basePath))) // It has just been escaped.
		if address == site.HomeURL {                                                 // mirrorIndex writes that.
			return ""
		}
		return fileKey(address)
	}
	addresses := o.renderer.frame.Addresses
	key = keyUnder(addresses)
	addresses.Own = !addresses.Own
	other = keyUnder(addresses)
	if other == key {
		return key, ""
	}
	return key, other
}

func (o *Output) mirrorPath(ctx context.Context, job *queue.Job) error {
	key, other := o.keysOf(job.Key)
	hidden, err := o.mirrorAnswer(ctx, job.Key, key)
	// A file from before SITE_ADDRESSES changed goes with the walk, and at the latest with a removal.
	if err == nil && other != "" && job.Priority != queue.Normal {
		err = bucket.Remove(ctx, o.env.Public, other)
	}
	if err != nil {
		return err
	}
	if err := o.env.DB.WriteMany(ctx, func(tx sqldb.Querier) error { return o.mirrored(tx, job) }); err != nil {
		return err
	}
	if hidden {
		job.Again(time.Now().Add(hiddenPause), queue.Normal)
	}
	return nil
}

// mirrorAnswer makes a file a path's page or redirect, or else removes it.
func (o *Output) mirrorAnswer(ctx context.Context, basePath, key string) (hidden bool, err error) {
	for key != "" {
		h, err := o.lookUp(ctx, basePath, "")
		if err == nil {
			err = o.writeAnswer(ctx, h, basePath, key)
		}
		if !errors.Is(err, errChanged) {
			return h.hidden, err
		}
	}
	return false, nil
}

// writeAnswer leaves out what a prefix route answers beneath itself, since no change would queue such a path again.
func (o *Output) writeAnswer(ctx context.Context, h held, basePath, key string) error {
	frame := o.renderer.frame
	put := func(body []byte, err error) error {
		if err != nil {
			return err
		}
		return o.putFile(ctx, key, site.HTMLType, body)
	}
	switch exact := h.path == basePath; {
	case exact && h.live():
		return o.readPage(ctx, budget.Output, h, func(p *page) error {
			document, err := p.document(frame)
			return put(frame.WithPolicy(document), err)
		})
	case exact && h.location != "", h.status == http.StatusFound:
		return put(frame.Redirect(h.destination("", "", "")))
	}
	return put(nil, nil)
}

func (o *Output) putFile(ctx context.Context, key, contentType string, body []byte) error {
	return bucket.Put(ctx, o.env.Public, bucket.File{Key: key, Body: body, ContentType: contentType, CacheControl: web.CachePurged})
}

// mirrored purges a path again, now that the bucket has it, and queues the files that may list it.
func (o *Output) mirrored(tx sqldb.Querier, job *queue.Job) error {
	removed := job.Priority == queue.Urgent
	parts, err := sitemapPartsWith(tx, job.Key)
	if err != nil {
		return err
	}
	index := func(address string, pause time.Duration) queue.Job {
		if removed {
			return queue.Job{Kind: indexKind, Key: address, Priority: queue.Urgent}
		}
		return queue.Job{Kind: indexKind, Key: address, Due: time.Now().Add(pause)}
	}
	jobs := []queue.Job{index(site.HomeURL, homePause)}
	for _, part := range parts {
		jobs = append(jobs, index(site.SitemapURL, sitemapPause), index(site.SitemapPartURL(strconv.FormatInt(part, 10)), sitemapPause))
	}
	if err := queue.AddIn(tx, jobs...); err != nil {
		return err
	}
	return o.renderer.frame.Purge(tx, o.env.CDN, pagesRoute+job.Key, removed)
}
