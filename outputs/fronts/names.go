package fronts

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/search"
	"post-publication-combiner/outputs/site"
)

const unknownName search.Absence = "no published document has this name"

// resolver finds the stories that editors' names mean, and remembers its answers.
type resolver struct {
	*Output
	// ids has "" for a name that no document has.
	ids  map[string]model.UUID
	seen map[model.UUID]search.Story
}

func (o *Output) newResolver() *resolver {
	return &resolver{Output: o, ids: map[string]model.UUID{}, seen: map[model.UUID]search.Story{}}
}

// resolve looks up some clean names, and loads their stories and those of some UUIDs. The address of a guide's part means the guide.
func (r *resolver) resolve(ctx context.Context, names []string, ids ...model.UUID) error {
	if err := r.lookUp(ctx, names, ids); err != nil {
		return err
	}
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return r.ids[name] != "" })
	guides, slugs := make([]string, len(names)), make([]string, len(names))
	for i, name := range names {
		guides[i], slugs[i] = splitPart(name)
	}
	if err := r.lookUp(ctx, guides, nil); err != nil {
		return err
	}
	for i, name := range names {
		if guide := r.storyNamed(guides[i]); guide.HasPart(slugs[i]) {
			r.ids[name] = guide.UUID
		}
	}
	return nil
}

// splitPart reads a name as the address of a guide's part.
func splitPart(name string) (guide, slug string) {
	address, err := model.ParsePath(cmp.Or(basePathOf(name), name))
	if err != nil {
		return "", ""
	}
	return path.Dir(address), path.Base(address)
}

// partNamed is the slug that a name of a guide may end in, unless the name is the guide's own path.
func partNamed(guide search.Story, name string) string {
	if guide.Parts == nil {
		return ""
	}
	parent, slug := splitPart(name)
	if path.Join(parent, slug) == guide.BasePath {
		return ""
	}
	return slug
}

// lookUp resolves names and loads stories, in two queries for any number of names.
func (r *resolver) lookUp(ctx context.Context, names []string, ids []model.UUID) error {
	var unknown, asked []string
	for _, name := range names {
		if _, known := r.ids[name]; !known {
			r.ids[name] = ""
			unknown = append(unknown, name)
			asked = append(asked, name, basePathOf(name))
		}
	}
	claims, err := r.env.Store.Claims(ctx, asked...)
	if err != nil {
		return err
	}
	for _, claim := range slices.Concat(claims...) {
		ids = append(ids, claim.UUID)
	}
	found, err := r.index.Stories(ctx, slices.DeleteFunc(ids, func(id model.UUID) bool { return r.seen[id].UUID == id }))
	if err != nil {
		return err
	}
	maps.Copy(r.seen, found)
	for i, name := range unknown {
		r.ids[name] = r.choose(slices.Concat(claims[2*i], claims[2*i+1]))
	}
	return nil
}

// choose returns the first claimant of a name, but prefers a story that has moved away to the redirect that it has left.
func (r *resolver) choose(claims []store.Claim) model.UUID {
	for _, claim := range claims {
		if r.seen[claim.UUID].Absence != search.Redirect {
			return claim.UUID
		}
	}
	if len(claims) > 0 {
		return claims[0].UUID
	}
	return ""
}

// storyNamed returns the story for a name that has been resolved. The story has an Absence unless it is in the index.
func (r *resolver) storyNamed(name string) search.Story {
	if r.ids[name] == "" {
		return search.Story{Absence: unknownName}
	}
	return r.seen[r.ids[name]]
}

// basePathOf reads a name as the address of a page or its preview, as a browser shows it. It is "" where that adds nothing to the name.
func basePathOf(name string) string {
	address := name[:strings.IndexAny(name+"?", "?#")]
	if address == name && !strings.Contains("/"+name, site.PagesURL) {
		return ""
	}
	clean, err := model.ParsePath(address)
	if err != nil || address == "" {
		return ""
	}
	for _, prefix := range []string{"", previewPrefix, "/api"} {
		if rest, found := strings.CutPrefix(clean, prefix+site.PagesURL); found {
			return "/" + rest
		}
	}
	return clean
}
