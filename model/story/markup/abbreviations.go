package markup

import (
	"bytes"
	"cmp"
	"html"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// abbreviations marks the words that a body has defined, wherever they stand in its text.
type abbreviations struct {
	// words are escaped, and the longest come first.
	words  []string
	titles map[string]string
}

func newAbbreviations(defined map[string]string) *abbreviations {
	if len(defined) == 0 {
		return nil
	}
	a := &abbreviations{titles: map[string]string{}}
	for word, title := range defined {
		a.titles[strings.ReplaceAll(word, "&", "&amp;")] = title
	}
	a.words = slices.SortedFunc(maps.Keys(a.titles), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	return a
}

// mark wraps each defined word of a text in <abbr>. The text must be escaped already.
func (a *abbreviations) mark(w *Writer, text []byte) []byte {
	var out []byte
	for at := 0; at < len(text); {
		length := 1
		word := ""
		startsWord := at == 0 || !isWordByte(text[at-1]) && text[at-1] != '&'
		if startsWord && len(out) < MaxBytes && w.scanned < maxScanned*9/10 {
			w.Charge(len(a.words))
			word = a.starting(text[at:])
		}
		if word == "" {
			out = append(out, text[at])
		} else {
			out = append(out, `<abbr title="`+html.EscapeString(a.titles[word])+`">`+word+`</abbr>`...)
			length = len(word)
		}
		at += length
	}
	return out
}

func (a *abbreviations) starting(text []byte) string {
	for _, word := range a.words {
		if bytes.HasPrefix(text, []byte(word)) && (len(text) == len(word) || !isWordByte(text[len(word)])) {
			return word
		}
	}
	return ""
}

func isWordByte(c byte) bool {
	return c < utf8.RuneSelf && (unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c)))
}
