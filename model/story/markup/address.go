package markup

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// pagesPrefix is where base paths are served.
const pagesPrefix = "/pages"

// PageURL is where the page at a clean path is served.
func PageURL(path string) string { return (&url.URL{Path: pagesPrefix + path}).EscapedPath() }

// notAPage is the site's own routes, and files.
var notAPage = regexp.MustCompile(
	`^(/pages/|/fronts/|/find$)|(?i:\.(pdf|csv|txt|xml|json|zip|docx?|xlsx?|pptx?|od[tsp]|jpe?g|png|gif|svg|webp|mp[34]))$`)

// linkSchemes are the schemes that are safe to link to. A relative address has the scheme "".
var linkSchemes = []string{"", "http", "https", "mailto", "tel"}

// Href returns the address to link to, or "" if it is not safe. A path from the root is taken as a base path, as editors mean it.
func Href(address string) string {
	address, scheme := split(address)
	switch {
	case strings.HasPrefix(address, "/") && !strings.HasPrefix(address, "//"):
		path := address[:strings.IndexAny(address+"?", "?#")]
		if !notAPage.MatchString(path) {
			return pagesPrefix + address
		}
	case !slices.Contains(linkSchemes, scheme):
		return ""
	}
	return address
}

// Source returns the address to load a picture or a recording from, or "" if it is not safe.
func Source(address string) string {
	address, scheme := split(address)
	if scheme != "" && scheme != "http" && scheme != "https" {
		return ""
	}
	return address
}

// IsAddress reports whether a text starts as an http or https URL, or as a path from the root.
func IsAddress(text string) bool {
	address, scheme := split(text)
	return scheme == "http" || scheme == "https" || strings.HasPrefix(address, "/")
}

// split drops the characters that a browser passes over, and finds the scheme as it would.
func split(address string) (clean, scheme string) {
	clean = strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return -1
		}
		return r
	}, address))
	end := strings.IndexAny(clean, ":/?#")
	if end >= 0 && clean[end] == ':' {
		scheme = strings.ToLower(clean[:max(end, 1)])
	}
	return clean, scheme
}
