package pages

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/outputs/site"
)

// provisionalPause is how long a provisional file stays before it is rendered again.
const provisionalPause = 5 * time.Second

// sitemapFile matches the sitemap's index, and each part with its name.
var sitemapFile = regexp.MustCompile(`^/sitemap(?:-(\d{1,9}|` + site.SectionsPart + `))?\.xml$`)

// render gives what the service answers at a file's address, as far as a file can.
func (m *mirror) render(ctx context.Context, mark *queue.Job, memory *budget.Lease) (bucket.Update, error) {
	file, removed := mark.Key, mark.Priority == queue.Urgent
	copied, contentType, err := m.copyOf(ctx, file, memory)
	if err != nil {
		return bucket.Update{}, err
	}
	basePath := m.basePathOf(file)
	var parts []int64
	if basePath != "" {
		parts, err = sitemapPartsWith(m.env.DB.Read(ctx), basePath)
	}
	return bucket.Update{
		Files: []bucket.File{{Key: mirrorFolder + file, Body: copied.Body, ContentType: contentType, CacheControl: web.CachePurged}},
		Written: func(tx sqldb.Querier) error {
			m.purge(tx, file, removed)
			m.markListsOf(tx, file, parts, removed)
			return nil
		},
		Ended: func(err error) {
			if err == nil && copied.Provisional {
				mark.Again(time.Now().Add(provisionalPause), queue.Normal)
			}
		},
	}, err
}

// purge purges a file's address once the bucket has the file. Most web servers serve a folder's page after a slash,
// so a removal purges that address too.
func (m *mirror) purge(tx sqldb.Querier, file string, removed bool) {
	folder, isPage := strings.CutSuffix(file, homeFile)
	if folder != "" {
		m.env.CDN.Purge(tx, folder, removed)
	}
	if isPage && (removed || folder == "") {
		m.env.CDN.Purge(tx, folder+"/", removed)
	}
}

// copyOf returns a file's content. It has no body if the file no longer belongs in the mirror, such as a file that has left static/.
func (m *mirror) copyOf(ctx context.Context, file string, memory *budget.Lease) (copied site.Copy, contentType string, err error) {
	frame := m.frame()
	if static, found := m.static[file]; found {
		return site.Copy{Body: static.Body}, static.ContentType, nil
	}
	switch {
	case file == site.RobotsURL:
		return site.Copy{Body: frame.Robots()}, site.TextType, nil
	case sitemapFile.MatchString(file) && frame.Origin != "":
		copied.Body, err = m.copySitemap(ctx, sitemapFile.FindStringSubmatch(file)[1])
		return copied, site.XMLType, err
	case file == notFoundURL:
		copied.Body, err = frame.ErrorPage(web.Error{Status: http.StatusNotFound})
	case file == homeFile:
		copied, err = m.copyHome(ctx, memory)
	case file == fileAt(site.FrontsURL) && frame.FrontPage && !frame.Own:
		copied.Body, err = frame.Redirect(site.HomeURL)
	default:
		copied, err = m.copyAddress(ctx, file, memory)
	}
	if copied.Body != nil {
		copied.Body = frame.Unlink(copied.Body, m.lacks)
	}
	return copied, site.HTMLType, err
}

// pathOf is the reverse of fileOf for the routes with a prefix. It returns the path, with its leading slash, that has a file, or "".
func (m *mirror) pathOf(file, prefix string, routeOf func(path string) string) string {
	folder, isPage := strings.CutSuffix(file, homeFile)
	if !isPage {
		return ""
	}
	for _, candidate := range []string{strings.TrimPrefix(folder, strings.TrimSuffix(prefix, "/")), folder} {
		if candidate == "" {
			candidate = "/"
		}
		if strings.HasPrefix(candidate, "/") && fileOf(m.renderer.frame.Addresses, routeOf(candidate)) == file {
			return candidate
		}
	}
	return ""
}

// basePathOf returns the base path of the page that a file would hold, or "".
func (m *mirror) basePathOf(file string) string {
	return m.pathOf(file, site.PagesURL, site.DocumentURL)
}

// frontOf returns the path of the front that a file would hold, or "".
func (m *mirror) frontOf(file string) string {
	return strings.TrimPrefix(m.pathOf(file, site.FrontsURL, func(path string) string { return site.FrontURL(path[1:]) }), "/")
}

// copyAddress returns the file for a page or a front. Like the service, it prefers a page to a front, and a
// front to a former page's redirect.
func (m *mirror) copyAddress(ctx context.Context, file string, memory *budget.Lease) (site.Copy, error) {
	page, isPage, err := m.copyPage(ctx, m.basePathOf(file), memory)
	path := m.frontOf(file)
	if err != nil || isPage || path == "" {
		return page, err
	}
	front, err := m.copyFront(ctx, path, memory)
	if err == nil && front.Body == nil {
		return page, nil
	}
	front.Provisional = front.Provisional || page.Provisional
	return front, err
}

// copyPage returns a path's page or redirect. It leaves out what a prefix route answers beneath itself, since no change would mark such a
// path again. A hidden page is provisional, since it comes back without a change to its claim if the removal is undone in time.
func (m *mirror) copyPage(ctx context.Context, basePath string, memory *budget.Lease) (copied site.Copy, isPage bool, err error) {
	if basePath == "" {
		return copied, false, nil
	}
	h, err := m.lookUp(ctx, basePath, "")
	if err != nil {
		return copied, false, err
	}
	frame, exact := m.frame(), h.path == basePath
	copied.Provisional = h.hidden
	switch {
	case exact && h.live():
		p, err := m.readPage(ctx, memory, h)
		if errors.Is(err, errChanged) {
			return m.copyPage(ctx, basePath, memory)
		}
		if err != nil {
			return copied, true, err
		}
		document, err := p.document(frame)
		return site.Copy{Body: site.WithPolicy(document, frame.Policy())}, true, err
	case exact && h.location != "", h.status == http.StatusFound:
		copied.Body, err = frame.Redirect(h.destination("", "", ""))
	}
	return copied, exact && h.status == http.StatusServiceUnavailable, err
}

// copyFront returns a front's file. The path "" is the home page.
func (m *mirror) copyFront(ctx context.Context, path string, memory *budget.Lease) (site.Copy, error) {
	fronts, err := m.mirroredFronts(ctx)
	if fronts == nil {
		return site.Copy{}, err
	}
	return fronts.CopyFront(ctx, m.frame(), path, memory)
}

// copyHome is the home front or, without fronts, the document at "/". Failing that, it lists the latest stories.
func (m *mirror) copyHome(ctx context.Context, memory *budget.Lease) (copied site.Copy, err error) {
	frame := m.frame()
	isPage := true
	if frame.FrontPage {
		copied, err = m.copyFront(ctx, "", memory)
	} else {
		copied, isPage, err = m.copyPage(ctx, site.HomeURL, memory)
	}
	if err != nil || isPage && copied.Body != nil {
		return copied, err
	}
	lists, err := m.lists(ctx)
	if err != nil {
		return copied, err
	}
	document, err := lists.Home(ctx)
	copied.Body = site.WithPolicy(document, frame.Policy())
	return copied, err
}

func (m *mirror) copySitemap(ctx context.Context, part string) ([]byte, error) {
	lists, err := m.lists(ctx)
	if err != nil {
		return nil, err
	}
	return lists.Sitemap(ctx, part)
}

func (m *mirror) lists(ctx context.Context) (site.Lists, error) {
	fronts, err := m.mirroredFronts(ctx)
	return site.Lists{Frame: m.frame(), Pages: m, Fronts: fronts}, err
}

// Sitemap returns one part of the output's sitemap, less the pages whose addresses can have no file in the mirror.
func (m *mirror) Sitemap(ctx context.Context, part int64) ([]site.SitemapEntry, error) {
	entries, err := m.Output.Sitemap(ctx, part)
	hasNoFile := func(entry site.SitemapEntry) bool { return fileOf(m.renderer.frame.Addresses, entry.URL) == "" }
	return slices.DeleteFunc(entries, hasNoFile), err
}
