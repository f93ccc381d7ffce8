package fronts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"post-publication-combiner/internal/budget"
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

// CopyFront implements site.MirroredFronts.
func (o *Output) CopyFront(ctx context.Context, frame site.Frame, path string, memory *budget.Lease) (copied site.Copy, err error) {
	path = cmp.Or(path, o.home)
	exists, hidden, err := frontExists(o.db.Read(ctx), path)
	if !exists || hidden {
		return copied, err
	}
	removing, err := o.awaitsPressing(ctx, live)
	if err != nil {
		return copied, err
	}
	file, err := o.read(ctx, target{path, live}.key())
	if err != nil {
		return copied, err
	}
	if err := memory.Grow(ctx, frontCopies*int64(len(file.body))); err != nil {
		return copied, err
	}
	front, err := parsePressed(file.body, live)
	if errors.Is(err, errNoFront) {
		return copied, nil
	}
	if err != nil {
		return copied, err
	}
	if removing {
		all, err := o.correctionsFor(ctx, front.stories())
		if err != nil {
			return copied, err
		}
		copied.Provisional = len(front.correct(all)) > 0
	}
	document, err := o.render(frame, front, live)
	copied.Body = site.WithPolicy(document, o.policyOf(front))
	return copied, err
}

// Paths implements site.MirroredFronts.
func (o *Output) Paths(ctx context.Context) (paths []string, err error) {
	fronts, err := listFronts(o.db.Read(ctx))
	for _, front := range fronts {
		if !front.hidden {
			paths = append(paths, front.path)
		}
	}
	return paths, err
}

// Home implements site.MirroredFronts.
func (o *Output) Home() string { return o.home }

// Fingerprint implements site.MirroredFronts.
func (o *Output) Fingerprint() string {
	return fmt.Sprint(o.home, frontSource, frontStyle, embedScript, framedScript, layouts)
}
