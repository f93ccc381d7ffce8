package fronts

import (
	"cmp"
	"context"
	"net/http"

	"post-publication-combiner/outputs/site"
)

// ServeFront implements site.Fronts.
func (o *Output) ServeFront(w http.ResponseWriter, r *http.Request, path string) error {
	path = cmp.Or(path, o.home)
	clean, err := cleanID(path)
	if err != nil || clean != path {
		return errNoFront
	}
	return o.serve(w, r, path, variant{live, site.HTMLType, liveCaching})
}

// Sections implements site.Fronts.
func (o *Output) Sections(ctx context.Context) (sections []site.Link, err error) {
	fronts, err := listFronts(o.db.Read(ctx))
	for _, front := range fronts {
		switch {
		case front.hidden:
		case front.path == o.home:
			sections = append(sections, site.Link{Title: front.title, URL: site.FrontURL("")})
		default:
			sections = append(sections, site.Link{Title: front.title, URL: site.FrontURL(front.path)})
		}
	}
	return sections, err
}
