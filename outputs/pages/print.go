package pages

import (
	"context"
	"html"
	"html/template"
	"slices"
	"strings"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story/markup"
)

const (
	// printSlug marks the claim of the page that has all of a document's parts. No part and no route can have it.
	printSlug = "//print"
	// printHandicap puts a print page's claim behind any other document's page at its path, but ahead of any redirect or 410.
	printHandicap = 1 << 61
)

// printPage renders all the parts as if they were one part, so that any presenter shows what it would show of each. A document is published
// without a print page if that is too large, or if its presenter or its schema refuses it.
func (r *renderer) printPage(ctx context.Context, presenter *template.Template, v *View, main page) (p page, ok bool) {
	path, ok := v.printPath()
	if !ok {
		return p, false
	}
	p = main
	p.BasePath = path
	p.slug = printSlug
	p, err := r.presentPage(ctx, presenter, v.whole(path), p, &markup.LimitedBuilder{Left: maxBytes})
	return p, err == nil
}

// printPath returns the print page's path, which gives way to a part with the same slug. It reports false for a document without parts.
func (v *View) printPath() (string, bool) {
	for _, slug := range []string{"print", "print-all"} {
		taken := slices.ContainsFunc(v.Parts, func(part Part) bool { return part.Slug == slug })
		if !taken {
			path, err := model.CleanPath(v.BasePath + "/" + slug)
			return path, err == nil && len(v.Parts) > 0
		}
	}
	return "", false
}

func (v *View) whole(path string) *View {
	view := *v
	view.Print = true
	view.Parts = slices.Clone(v.Parts)
	var body strings.Builder
	body.WriteString(string(v.Body))
	for i, part := range view.Parts {
		id := "part-" + strings.Join(strings.Fields(part.Slug), "-")
		view.Parts[i].URL = "#" + id
		body.WriteString(`<section class="chapter" id="` + html.EscapeString(id) + `">`)
		body.WriteString(`<h2 class="part">` + html.EscapeString(part.Title) + "</h2>\n")
		body.WriteString(string(part.Body))
		body.WriteString("</section>\n")
	}
	view.Body = ""
	//nolint:gosec // Its pieces are safe or escaped.
	view.Part = &Part{Title: v.Title, URL: markup.PageURL(path), Body: template.HTML(body.String())}
	return &view
}
