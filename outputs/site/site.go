package site

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"

	"golang.org/x/sync/semaphore"

	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/output"
)

// Pages is the output that has a page for each document.
type Pages interface {
	// PageAt finds what answers a request for a base path. isPage is set where that is a page at this very path.
	PageAt(r *http.Request, path string) (answer web.Handler, isPage bool, err error)
	// Latest lists the newest stories, newest first.
	Latest(ctx context.Context) ([]Teaser, error)
	// SitemapParts lists the numbers of the sitemap's parts that have pages. Sitemap lists the pages of one part.
	SitemapParts(ctx context.Context) ([]int64, error)
	Sitemap(ctx context.Context, part int64) ([]SitemapEntry, error)
}

// Fronts is the output that has section pages.
type Fronts interface {
	// ServeFront answers with the live front at a path such as uk/business, or at "" with the home page.
	// Where there is none, it writes nothing and returns an error with the status 404.
	ServeFront(w http.ResponseWriter, r *http.Request, path string) error
	// Sections lists the fronts that readers can see, each with its FrontURL.
	Sections(ctx context.Context) ([]Link, error)
}

// Lists makes the documents that list the whole site. Pages and Fronts are nil where they do not run.
type Lists struct {
	Frame  Frame
	Pages  Pages
	Fronts Fronts
	// Recipes is set where the recipe feed is served.
	Recipes bool
}

// site serves what belongs to no one output.
type site struct {
	Lists

	generated *output.Cache[*web.Encoded]
	outflow   *web.Outflow
	// sitemapSlot lets one sitemap be made at a time, so that a crawler takes only one database connection.
	sitemapSlot *semaphore.Weighted
}

// Open registers the site's own routes, and must come after all other routes. It returns what the server needs besides routes, and fails if
// the publisher's theme is broken.
func Open(env *output.Env, outputs []output.Output, routes web.Routes) (web.Site, error) {
	frame, err := FrameOf(env).WithTheme(env.PresentersDir)
	if err != nil {
		return web.Site{}, err
	}
	files, err := ReadFiles(env.PresentersDir)
	if err != nil {
		return web.Site{}, err
	}
	s := &site{
		Lists:     Lists{Frame: frame, Recipes: slices.Contains(env.Chosen, "recipes")},
		generated: output.NewCache(env, (*web.Encoded).Size), outflow: env.Outflow, sitemapSlot: semaphore.NewWeighted(1),
	}
	for _, o := range outputs {
		if pages, ok := o.(Pages); ok {
			s.Pages = pages
		}
		if fronts, ok := o.(Fronts); ok {
			s.Fronts = fronts
		}
	}
	routes(http.MethodGet, HomeURL, s.serveHome)
	routes(http.MethodGet, RobotsURL, s.serveRobots)
	routes(http.MethodGet, SitemapURL, s.serveSitemap)
	routes(http.MethodGet, SitemapPartURL("{part}"), s.serveSitemap)
	whole := web.Site{ErrorPage: s.Frame.serveError}
	if env.OwnAddresses {
		whole.Unrouted = s.serveOwnAddress
	}
	return whole, s.routeFiles(files, routes)
}

// serveGenerated answers with a body that may change with any document. No purge follows such a change, so
// caches must revalidate each time.
func (s *site) serveGenerated(
	w http.ResponseWriter, r *http.Request, resource web.Resource, body func(context.Context) ([]byte, error),
) error {
	gzipped := web.AcceptsGzip(r)
	key := strconv.FormatBool(gzipped) + r.URL.Path
	encoded, err := s.generated.Get(r.Context(), key, func(ctx context.Context, _ *web.Encoded) (_ *web.Encoded, err error) {
		resource.CacheControl = web.CacheUnpurged
		resource.Body, err = body(ctx)
		return resource.Encode(gzipped), err
	})
	if err != nil {
		return err
	}
	return s.outflow.Serve(w, r, encoded)
}

var errNothingHere = web.Errorf(http.StatusNotFound, "there is no page at this address")

// serveOwnAddress answers at a path without a prefix. It prefers a page to a front, and a front to the redirect or 410 of a former page.
func (s *site) serveOwnAddress(w http.ResponseWriter, r *http.Request) error {
	otherwise := web.Handler(func(http.ResponseWriter, *http.Request) error { return errNothingHere })
	if s.Pages != nil {
		answer, isPage, err := s.Pages.PageAt(r, r.URL.Path)
		if err != nil {
			return err
		}
		if isPage {
			return answer(w, r)
		}
		otherwise = answer
	}
	path, err := model.CleanPath(r.URL.Path)
	if err != nil || s.Fronts == nil {
		return otherwise(w, r)
	}
	if path != r.URL.Path { // Only the one spelling of a front is purged.
		http.Redirect(w, r, escape(path), http.StatusMovedPermanently) //nolint:gosec // A clean path names no host.
		return nil
	}
	if err := s.Fronts.ServeFront(w, r, path[1:]); !isNotFound(err) {
		return err
	}
	return otherwise(w, r)
}

func isNotFound(err error) bool {
	failure, ok := errors.AsType[web.StatusError](err)
	return ok && failure.StatusCode() == http.StatusNotFound
}
