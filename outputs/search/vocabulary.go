package search

import (
	"strings"
	"unicode/utf8"
)

const (
	// maxTermBytes is half of what a tsvector can hold.
	maxTermBytes = 500_000
	// prominentAfter is how often the text must use a word to be about it.
	prominentAfter = 3
	// maxTokens keeps a vocabulary to about 4 MiB. So many spellings make up nearly all of any text.
	maxTokens = 30_000
)

// vocabulary counts the terms of one document at a time. It remembers the terms of the spellings that it has met,
// since folding and stemming a word costs twenty times as much as looking it up.
type vocabulary struct {
	// tokens has each run of text between ASCII spaces and punctuation, and stems each term.
	tokens map[string][]*term
	stems  map[string]*term

	// used has the document's terms in the order of their first use, and bytes is their size in the index.
	used  []*term
	bytes int
}

type term struct {
	text string
	uses int
}

// reset begins the next document.
func (v *vocabulary) reset() {
	for _, t := range v.used {
		t.uses = 0
	}
	if v.tokens == nil || max(len(v.tokens), len(v.stems)) >= maxTokens {
		*v = vocabulary{tokens: map[string][]*term{}, stems: map[string]*term{}}
	}
	v.used = v.used[:0]
	v.bytes = 0
}

func inToken(b byte) bool {
	return b|0x20-'a' < 26 || b >= utf8.RuneSelf || b-'0' < 10 || b == '\''
}

// read counts each word of some texts as so many uses.
func (v *vocabulary) read(uses int, texts ...string) {
	for _, text := range texts {
		for start := 0; start < len(text) && v.bytes < maxTermBytes; start++ {
			end := start
			for end < len(text) && inToken(text[end]) {
				end++
			}
			if end > start {
				v.count(v.termsOf(text[start:end]), uses)
			}
			start = end
		}
	}
}

func (v *vocabulary) termsOf(token string) []*term {
	terms, known := v.tokens[token]
	if known {
		return terms
	}
	for word := range words(token) {
		text := stem(word)
		if v.stems[text] == nil {
			text = strings.Clone(text) // It would keep its whole document in memory.
			v.stems[text] = &term{text: text}
		}
		terms = append(terms, v.stems[text])
	}
	if len(token) <= maxWordBytes && len(v.tokens) < maxTokens {
		v.tokens[strings.Clone(token)] = terms
	}
	return terms
}

func (v *vocabulary) count(terms []*term, uses int) {
	for _, t := range terms {
		if t.uses == 0 {
			v.used = append(v.used, t)
			v.bytes += len(t.text) + 1
		}
		if t.uses < prominentAfter && t.uses+uses >= prominentAfter {
			v.bytes += len(prominent) + len(t.text) + 1
		}
		t.uses += uses
	}
}

// list writes the document's terms, each after a space.
func (v *vocabulary) list(out *strings.Builder) {
	for _, t := range v.used {
		out.WriteByte(' ')
		out.WriteString(t.text)
		if t.uses >= prominentAfter {
			out.WriteString(" " + prominent)
			out.WriteString(t.text)
		}
	}
}
