package site

import (
	"cmp"
	"net/url"
	"strings"

	"post-publication-combiner/model"
)

// BasePath is the content's own base path, unescaped and clean, else /content/<id>.
func (c Content) BasePath(id model.UUID) (string, error) {
	return model.ParsePath(cmp.Or(strings.TrimSpace(c.Text("basePath")), strings.TrimSpace(c.Text("base_path")), "/content/"+string(id)))
}

// PageURL is where the page at a clean path is served.
func PageURL(basePath string) string { return (&url.URL{Path: "/pages" + basePath}).EscapedPath() }
