package site

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"post-publication-combiner/internal/output"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
)

// Pages is the output that has a page for each document.
type Pages interface {
	// PageAt finds what answers a request for a base path. isPage is set where that is a page at this very path.
	PageAt(r *http.Request, path string) (answer web.Handler, isPage bool, err error)
}

// Fronts is the output that has section pages.
type Fronts interface {
	// ServeFront answers with the live front at a path such as uk/business, or at "" with the home page.
	// Where there is none, it writes nothing and returns an error with the status 404.
	ServeFront(w http.ResponseWriter, r *http.Request, path string) error
	// Sections lists the fronts that readers can see, each with its FrontURL.
	Sections(ctx context.Context) ([]Link, error)
}

// Teaser is a story in a list.
type Teaser struct {
	Title, URL, Standfirst, Byline, Image string
	Published                             time.Time
}

// site serves what belongs to no one output. pages and fronts are nil where they do not run.
type site struct {
	frame   Frame
	pages   Pages
	fronts  Fronts
	recipes bool
}

// Open registers the site's own routes. It returns what the server needs beyond routes.
func Open(env *output.Env, outputs []output.Output, routes web.Routes) web.Site {
	s := &site{frame: FrameOf(env), recipes: slices.Contains(env.Chosen, "recipes")}
	for _, o := range outputs {
		if pages, ok := o.(Pages); ok {
			s.pages = pages
		}
		if fronts, ok := o.(Fronts); ok {
			s.fronts = fronts
		}
	}
	routes(http.MethodGet, HomeURL, s.serveHome)
	whole := web.Site{ErrorPage: s.frame.serveError}
	if env.OwnAddresses {
		whole.Unrouted = s.serveOwnAddress
	}
	return whole
}

var errNothingHere = web.Errorf(http.StatusNotFound, "there is no page at this address")

// serveOwnAddress prefers a page to a front, and a front to what is left where a page was.
func (s *site) serveOwnAddress(w http.ResponseWriter, r *http.Request) error {
	otherwise := web.Handler(func(http.ResponseWriter, *http.Request) error { return errNothingHere })
	if s.pages != nil {
		answer, isPage, err := s.pages.PageAt(r, r.URL.Path)
		if err != nil {
			return err
		}
		if isPage {
			return answer(w, r)
		}
		otherwise = answer
	}
	path, err := model.CleanPath(r.URL.Path)
	if err != nil || s.fronts == nil {
		return otherwise(w, r)
	}
	if path != r.URL.Path { // Only the one spelling of a front is purged.
		http.Redirect(w, r, escape(path), http.StatusMovedPermanently) //nolint:gosec // A clean path names no host.
		return nil
	}
	if err := s.fronts.ServeFront(w, r, path[1:]); !isNotFound(err) {
		return err
	}
	return otherwise(w, r)
}

func isNotFound(err error) bool {
	failure, ok := errors.AsType[web.StatusError](err)
	return ok && failure.StatusCode() == http.StatusNotFound
}
