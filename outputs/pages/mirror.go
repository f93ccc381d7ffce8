package pages

import (
	"context"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/outputs/site"
)

const (
	mirrorFolder = "site"
	indexFile    = "index.html"
	homeFile     = "/" + indexFile
	notFoundURL  = "/404.html"

	// The home page and each file of the sitemap are written at most so often, unless something is removed from them.
	homePause, sitemapPause = time.Second, 10 * time.Second
)

// mirror is the site as static files. A file is marked in the transaction that changes what its address answers, as urgent where
// something is removed. mirror_files.go renders the files, and mirror_walk.go lists them all. A nil *mirror marks nothing.
type mirror struct {
	*Output
	files *bucket.Syncer
	// static has the files of static/, by name.
	static map[string]site.File
	// These are made on first use, since they need every output to be open.
	frame            func() site.Frame
	fronts           func() site.MirroredFronts
	fixedFingerprint func() (int64, error)
}

func (o *Output) newMirror() (*mirror, error) {
	static, err := site.ReadFiles(o.env.PresentersDir)
	if err != nil {
		return nil, err
	}
	m := &mirror{Output: o, static: map[string]site.File{}}
	for _, file := range static {
		if file.Path != homeFile {
			m.static[file.Path] = file
		}
	}
	m.frame = sync.OnceValue(func() site.Frame { return o.renderer.frame.ForMirror(m.lacks) })
	m.fronts = sync.OnceValue(func() site.MirroredFronts { return site.Chosen[site.MirroredFronts](o.env) })
	m.fixedFingerprint = sync.OnceValues(m.fingerprintOfSettings)
	caughtUp := func(ctx context.Context, since time.Time) (bool, error) { return o.env.CaughtUp(ctx, name, since) }
	m.files = &bucket.Syncer{
		Env: o.env.Files(), Kind: site.MirrorKind, Bucket: o.env.Public, Render: m.render,
		Walk: &bucket.Walk{Step: m.walk, CaughtUp: caughtUp, Fingerprint: m.fingerprint},
	}
	return m, nil
}

// fileAt is where a web server looks for the page at an unescaped address. It is "" where no file can be: past the
// limits of a file system or of S3, or beneath a name that is a file's.
func fileAt(address string) string {
	const maxSegment, maxAddress = 255, 900
	unusable := func(segment string) bool {
		return len(segment) > maxSegment || segment == indexFile || segment == notFoundURL[1:]
	}
	if len(address) > maxAddress || slices.ContainsFunc(strings.Split(address, "/"), unusable) {
		return ""
	}
	return path.Join(address, indexFile)
}

// fileOf is fileAt for a route, at the address that readers see.
func fileOf(addresses site.Addresses, route string) string {
	address, _ := url.PathUnescape(addresses.Public(route)) // It has just been escaped.
	return fileAt(address)
}

// lacks reports whether the service answers at an unescaped path, and the mirror cannot.
func (m *mirror) lacks(address string) bool {
	_, isStatic := m.static[address]
	isSiteFile := address == site.HomeURL || address == site.RobotsURL || sitemapFile.MatchString(address)
	switch {
	case isStatic || isSiteFile:
		return false
	case strings.HasPrefix(address, site.PagesURL) || strings.HasPrefix(address, site.FrontsURL) || !m.env.Routed(address):
		return fileAt(strings.TrimSuffix(address, homeFile)) == ""
	}
	return true
}

// markPage marks the file of a base path.
func (m *mirror) markPage(tx sqldb.Querier, basePath string, removed bool) {
	if m != nil {
		m.markRoute(tx, site.DocumentURL(basePath), removed)
	}
}

// markRoute marks a route's file. A removal also marks the file that the route had before SITE_ADDRESSES changed,
// which the walk may not have reached yet.
func (m *mirror) markRoute(tx sqldb.Querier, route string, removed bool) {
	addresses := m.renderer.frame.Addresses
	names := []string{fileOf(addresses, route)}
	if names[0] == "" { // The home page may list a page that can have no file.
		m.markList(tx, homeFile, homePause, removed)
	}
	if removed {
		addresses.Own = !addresses.Own
		names = append(names, fileOf(addresses, route))
	}
	for _, file := range slices.Compact(names) {
		if file != "" {
			m.files.Mark(tx, file, priorityOf(removed), 0)
		}
	}
}

// markList marks a file that lists others. Unless something is removed, the mark waits for further changes.
func (m *mirror) markList(tx sqldb.Querier, file string, pause time.Duration, removed bool) {
	job := queue.Job{Kind: site.MirrorKind, Key: file, Priority: priorityOf(removed)}
	if !removed {
		job.Due = time.Now().Add(pause)
	}
	tx.Defer(queue.Add(job)...)
}

// markListsOf marks the files that list a file which has been written. parts are the sitemap's parts that may have the page's path. The
// sitemap's index is marked after its parts, so that it never names a missing part.
func (m *mirror) markListsOf(tx sqldb.Querier, file string, parts []int64, removed bool) {
	for _, part := range parts {
		m.markList(tx, numberedPart(part), sitemapPause, removed)
	}
	if len(parts) > 0 && file != homeFile {
		m.markList(tx, homeFile, homePause, removed)
	}
	if file != site.SitemapURL && sitemapFile.MatchString(file) {
		m.markList(tx, site.SitemapURL, 0, removed)
	}
}

func numberedPart(part int64) string { return site.SitemapPartURL(strconv.FormatInt(part, 10)) }

// MarkFront implements site.Mirror.
func (o *Output) MarkFront(tx sqldb.Querier, path string, removed bool) {
	if o.mirror == nil {
		return
	}
	o.mirror.markRoute(tx, site.FrontURL(path), removed)
	if path == o.mirror.fronts().Home() {
		o.mirror.files.Mark(tx, homeFile, priorityOf(removed), 0)
	}
}

// MarkSections implements site.Mirror.
func (o *Output) MarkSections(tx sqldb.Querier, removed bool) {
	if o.mirror != nil {
		o.mirror.markList(tx, homeFile, homePause, removed)
		o.mirror.markList(tx, site.SitemapPartURL(site.SectionsPart), homePause, removed)
	}
}

// backlog counts the files that are due, and about how many the walk has yet to mark.
func (m *mirror) backlog(ctx context.Context) (int, error) {
	if m == nil {
		return 0, nil
	}
	unwalked, err := m.unwalked(ctx)
	if err != nil {
		return 0, err
	}
	marks, err := m.env.Queue.Total(ctx, append(oldMirrorKinds(), site.MirrorKind)...)
	return unwalked + min(marks.Due+marks.Failing, marks.Count), err
}
