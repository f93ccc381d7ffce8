package pages

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/site"
)

// request is all that decides an answer.
type request struct {
	path          string
	json, gzipped bool
	// plain is set where the address is spelled as a purge would spell it.
	plain bool
}

func (r request) key() string {
	flags := []byte("---")
	for i, set := range []bool{r.json, r.gzipped, r.plain} {
		if set {
			flags[i] = '+'
		}
	}
	return string(flags) + r.path
}

// answer is ready to be sent. It does not change, and requests share it.
type answer struct {
	resolved
	request request
	// body is nil where there is no page to show. reason is a gone page's own explanation.
	body   *web.Encoded
	reason string
	// listing identifies the page's lists, and lists is the digest of their entries.
	listing listing
	lists   model.Digest
}

func (a *answer) size() int {
	if a.body == nil {
		return len(a.path) + len(a.location) + len(a.reason)
	}
	return len(a.path) + a.body.Size()
}

// cacheControl returns the answer's Cache-Control. Redirects need it too, or a browser would keep one after the page has moved back. No
// purge reaches an address with a query, or in another spelling.
func (a *answer) cacheControl() string {
	if a.request.plain && a.request.path == a.path {
		return web.CachePurged
	}
	return web.CacheUnpurged
}

func (o *Output) find(r *http.Request, asked string, json bool) (*answer, error) {
	path, err := model.CleanPath(asked)
	if err != nil {
		return new(answer), nil //nolint:nilerr // No page has such a path.
	}
	hasQuery := r.URL.RawQuery != "" || r.URL.ForceQuery
	plain := path == asked && r.URL.RawPath == "" && !hasQuery
	wanted := request{path: path, json: json, gzipped: web.AcceptsGzip(r), plain: plain}
	return o.answers.Get(r.Context(), wanted.key(), func(ctx context.Context, earlier *answer) (*answer, error) {
		for {
			a, err := o.load(ctx, wanted, cmp.Or(earlier, new(answer)))
			if !errors.Is(err, errChanged) {
				return a, err
			}
		}
	})
}

// load makes the answer to a request. It returns the earlier answer if the page and its lists are unchanged, which costs far less.
func (o *Output) load(ctx context.Context, wanted request, earlier *answer) (*answer, error) {
	h, err := o.lookUp(ctx, wanted.path, earlier.owner)
	a := &answer{resolved: h, request: wanted}
	if err != nil || h.stored == 0 {
		return a, err
	}
	if h.isSamePage(earlier.resolved) {
		rows, err := o.listLinks(ctx, earlier.listing)
		if err != nil || digestOfListed(rows) == earlier.lists {
			return earlier, err
		}
	}
	memory := o.env.Budget.Lease(budget.Request)
	defer memory.Release()
	p, err := o.readPage(ctx, memory, h)
	if err != nil {
		return a, err
	}
	return a, a.finish(p, o.renderer.frame)
}

func (h resolved) isSamePage(other resolved) bool {
	isSameClaim := h.owner == other.owner && h.path == other.path
	isSameContent := h.status == other.status && h.version == other.version && h.digest == other.digest
	return isSameClaim && isSameContent
}

func (a *answer) finish(p *page, frame site.Frame) (err error) {
	a.listing, a.lists = p.listing, p.lists
	resource := web.Resource{ContentType: site.HTMLType, Policy: frame.Policy(), CacheControl: a.cacheControl()}
	switch {
	case a.request.json && !a.live():
		a.reason = p.description
		return nil
	case a.request.json:
		resource.ContentType, resource.Policy = "application/json", ""
		p.HTML = frame.Relink(p.HTML)
		resource.Body, err = p.encode()
	case !a.live():
		resource.Status, resource.CacheControl = a.status, web.CacheNever
		resource.Body, err = p.notice(frame)
	default:
		resource.Body, err = p.document(frame)
	}
	a.body = resource.Encode(a.request.gzipped)
	return err
}

func (o *Output) send(w http.ResponseWriter, r *http.Request, a *answer) error {
	switch {
	case a.body != nil:
		return o.env.Outflow.Serve(w, r, a.body)
	case a.location != "":
		o.redirect(w, r, a)
		return nil
	case a.status == http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "2")
		return web.Errorf(a.status, "this page is being updated; try again in a moment")
	case a.status == http.StatusGone:
		return web.Errorf(a.status, "%s", cmp.Or(a.reason, "this page has been removed"))
	}
	return web.Errorf(http.StatusNotFound, "there is no page at this address")
}

func (o *Output) redirect(w http.ResponseWriter, r *http.Request, a *answer) {
	rest, _ := within(a.request.path, a.path)
	location := o.renderer.frame.Public(a.destination("", rest, r.URL.RawQuery))
	if a.request.json {
		location = a.destination("/api", rest, r.URL.RawQuery)
	}
	w.Header().Set("Cache-Control", a.cacheControl())
	w.Header().Set("Location", location)
	w.Header().Set("Content-Length", "0")
	w.WriteHeader(a.status)
}

func (o *Output) route(json bool) web.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		a, err := o.find(r, "/"+web.Param(r, "*"), json)
		if err != nil {
			return err
		}
		return o.send(w, r, a)
	}
}

// PageAt implements site.Pages.
func (o *Output) PageAt(r *http.Request, path string) (web.Handler, bool, error) {
	a, err := o.find(r, path, false)
	if err != nil {
		return nil, false, err
	}
	isPage := a.path == a.request.path && (a.live() || a.status == http.StatusServiceUnavailable)
	return func(w http.ResponseWriter, r *http.Request) error { return o.send(w, r, a) }, isPage, nil
}
