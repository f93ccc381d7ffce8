package model

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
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
