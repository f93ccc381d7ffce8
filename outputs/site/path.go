package site

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"post-publication-combiner/model"
)

// BasePath is the content's own base path, unescaped and clean, else /content/<id>.
// It may be written with percent escapes, or as a whole URL.
func (c Content) BasePath(id model.UUID) (string, error) {
	text := cmp.Or(strings.TrimSpace(c.Text("basePath")), strings.TrimSpace(c.Text("base_path")), "/content/"+string(id))
	if address, err := url.Parse(text); err == nil && address.Scheme != "" && address.Host != "" {
		text = address.Path
	} else if unescaped, err := url.PathUnescape(text); err == nil {
		text = unescaped
	}
	return CleanPath(text)
}

// CleanPath gives an unescaped path its one spelling: a leading slash, no trailing or repeated ones, no dot segments,
// and composed accents. Letter case is kept.
func CleanPath(text string) (string, error) {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return "", fmt.Errorf("the path %.100q has a control character, or is not UTF-8", text)
	}
	clean := path.Clean("/" + norm.NFC.String(text))
	if len(clean) > model.MaxNameBytes {
		return "", fmt.Errorf("the path %.100q… is longer than %d bytes", text, model.MaxNameBytes)
	}
	return clean, nil
}

// PageURL is where the page at a clean path is served.
func PageURL(basePath string) string { return (&url.URL{Path: "/pages" + basePath}).EscapedPath() }
