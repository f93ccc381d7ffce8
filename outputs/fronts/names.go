package fronts

import (
	"context"
	"maps"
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

// resolve looks up some clean names, and loads their stories and those of some UUIDs, in two queries.
func (r *resolver) resolve(ctx context.Context, names []string, ids ...model.UUID) error {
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

// choose takes the first claimant of a name, but passes over a redirect to the story that has moved away from there.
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

// storyNamed takes a name that has been resolved. The story has an Absence unless it is in the index.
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
	path, err := model.ParsePath(address)
	if err != nil || address == "" {
		return ""
	}
	for _, prefix := range []string{"", previewPrefix, "/api"} {
		if rest, found := strings.CutPrefix(path, prefix+site.PagesURL); found {
			return "/" + rest
		}
	}
	return path
}
