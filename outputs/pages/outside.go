package pages

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story"
	"post-publication-combiner/model/story/markup"
	"post-publication-combiner/outputs/output"
)

// put stores a page from an outside presenter, which is an application that renders pages itself.
func (o *Output) put(w http.ResponseWriter, r *http.Request) error {
	body, err := web.Body(w, r, maxBytes)
	if err != nil {
		return err
	}
	p, err := o.parsePage(body, web.Param(r, "*"))
	if err != nil {
		return web.Errorf(http.StatusUnprocessableEntity, "%v", err)
	}
	hiding, err := o.outsideHiding(r.Context(), p.UUID)
	if err != nil {
		return err
	} else if hiding == output.Removed {
		return web.Errorf(http.StatusConflict, "the document has been taken down")
	}
	offered := claimOf(p)
	return web.NoContent(w, o.update(r.Context(), p.UUID, func(d *document) error { return d.add(offered, time.Now().UnixMicro()) }))
}

// parsePage validates and decodes the body of a PUT. path is the unescaped path from the request's address. The body's basePath must name
// the same path, either escaped or not.
func (o *Output) parsePage(body []byte, path string) (p page, err error) {
	members, err := rawjson.ParseObject(body)
	if err != nil {
		return p, fmt.Errorf("the body cannot be read: %w", err)
	}
	if err := o.renderer.validate(members.Text("type"), body); err != nil {
		return p, err
	}
	p.Analytics = jsontext.Value("{}")
	if err := json.Unmarshal(body, &p); err != nil {
		return p, fmt.Errorf("the body cannot be read: %w", err)
	}
	p.UUID, _ = model.ParseUUID(string(p.UUID)) // The schema has checked it.
	path, err = model.CleanPath(path)
	if err != nil {
		return p, err
	}
	declared, _ := model.CleanPath(p.BasePath) // An invalid path gives "", which fails the next test.
	isEscapedPath := "/pages"+declared == markup.PageURL(path)
	if declared != path && !isEscapedPath {
		return p, fmt.Errorf("basePath is %.200q, but the address says %.200q", p.BasePath, path)
	}
	p.BasePath = path
	p.card = outsideCard(p)
	p.unlisted = story.IsComponentType(p.Type)
	return p, nil
}

// add stores an outside presenter's page beside the document's other pages. A newer version at a new path that is not below the main
// page's is a move, and replaces them.
func (d *document) add(page claim, now int64) error {
	if d.deleted && page.version <= d.version {
		return web.Errorf(http.StatusConflict, "the document was deleted at version %d", d.version)
	} else if page.version < d.version {
		return web.Errorf(http.StatusConflict, "the document is at version %d already", d.version)
	}
	live := slices.DeleteFunc(slices.Clone(d.claims), func(c claim) bool { return !c.live() })
	var paths []string
	for _, c := range live {
		paths = append(paths, c.path)
	}
	first, err := holder(d.tx, page.path, "")
	if err != nil {
		return err
	} else if first != "" && first != d.id {
		return web.Errorf(http.StatusConflict, "the path %s belongs to %s", page.path, first)
	}
	next := revision{version: page.version, at: now, outside: true}
	main := slices.IndexFunc(live, func(c claim) bool { return c.slug == "" })
	if main >= 0 {
		slug, below := within(page.path, live[main].path)
		if below || page.version == d.version || slices.Contains(paths, page.path) {
			page.slug = slug
			next.kept = slices.DeleteFunc(live, func(c claim) bool { return c.path == page.path })
		}
	}
	page.outside = true
	next.pages = []claim{page}
	if err := d.saveVersion(page.version); err != nil {
		return err
	}
	return d.replace(next)
}
