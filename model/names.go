package model

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"post-publication-combiner/model/rawjson"
)

// MaxNameBytes keeps a name within what a database index takes.
const MaxNameBytes = 1024

// CleanPath gives an unescaped path its one spelling: a leading slash, no trailing or repeated ones, no dot segments,
// and composed accents. Letter case is kept.
func CleanPath(text string) (string, error) {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return "", fmt.Errorf("the path %.100q has a control character, or is not UTF-8", text)
	}
	clean := path.Clean("/" + norm.NFC.String(text))
	if len(clean) > MaxNameBytes {
		return "", fmt.Errorf("the path %.100q… is longer than %d bytes", text, MaxNameBytes)
	}
	return clean, nil
}

// ParsePath is CleanPath for a path as people write it, which may be with percent escapes, or as a whole URL.
func ParsePath(text string) (string, error) {
	text = strings.TrimSpace(text)
	if address, err := url.Parse(text); err == nil && address.Scheme != "" && address.Host != "" {
		text = address.Path
	} else if unescaped, err := url.PathUnescape(text); err == nil {
		text = unescaped
	}
	return CleanPath(text)
}

// CleanName gives a name that is not a path its one spelling. It is "" for text that cannot be a name.
func CleanName(text string) string {
	name := norm.NFC.String(strings.TrimSpace(OneLine(text)))
	if len(name) > MaxNameBytes {
		return ""
	}
	return name
}

// Names lists, sorted, what else the document can be called by. Its UUID and /content/<uuid> go without saying.
func (d *Document) Names(id UUID) []string {
	members := d.members()
	names := []string{members.Text("id"), members.Text("webUrl"), rawjson.ObjectOf(members.Get("fields")).Text("internalComposerCode")}
	for _, identifier := range rawjson.Elements(members.Get("identifiers")) {
		names = append(names, rawjson.ObjectOf(identifier).Text("identifierValue"))
	}
	for i, name := range names {
		names[i] = CleanName(name)
	}
	if written := cmp.Or(strings.TrimSpace(members.Text("basePath")), strings.TrimSpace(members.Text("base_path"))); written != "" {
		clean, _ := ParsePath(written) // A path that cannot be served names nothing.
		names = append(names, clean)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" || name == string(id) })
	slices.Sort(names)
	return slices.Compact(names)
}

// Spellings lists the names that someone may mean by a text, the most literal first. A path may lack or have its
// slashes and percent escapes, and may come inside a whole URL.
func Spellings(text string) []string {
	text = strings.TrimSpace(text)
	spellings := []string{text, CleanName(text)}
	for _, parse := range []func(string) (string, error){CleanPath, ParsePath} {
		if clean, err := parse(text); err == nil && (clean != "/" || text == "/") {
			spellings = append(spellings, clean[1:], clean)
		}
	}
	var distinct []string
	for _, spelling := range spellings {
		if spelling != "" && !slices.Contains(distinct, spelling) {
			distinct = append(distinct, spelling)
		}
	}
	return distinct
}
