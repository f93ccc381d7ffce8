package search

import (
	"strings"
	"unicode/utf8"
)

const (
	// maxTermBytes is half of what a tsvector can hold.
	maxTermBytes = 500_000
	// maxSequenceBytes holds the first 200,000 words.
	maxSequenceBytes = 600_000
	// prominentAfter is how often the text must use a word to be about it.
	prominentAfter = 3
	// maxTokens keeps a vocabulary to about 5 MiB. That many spellings make up nearly all of any text.
	maxTokens = 30_000
)

// vocabulary counts the terms of one document at a time. It remembers the terms of the spellings that it has met,
// since folding and stemming a word costs twenty times as much as looking it up.
type vocabulary struct {
	// tokens has each run of text between ASCII spaces and punctuation, and stems each term.
	tokens map[string]token
	stems  map[string]*term

	// used has the document's terms in the order of their first use, and bytes is their size in the index.
	used  []*term
	bytes int
	// sequence has the document's words in their order: see appendPiece.
	sequence []byte
}

// token is the result of analysing a run of text. Nearly always that is one plain word, and only term is set.
type token struct {
	term     *term
	compound *compound
}

// compound is a token with any number of terms, and its part of a sequence.
type compound struct {
	terms    []*term
	sequence []byte
}

type term struct {
	text  string
	uses  int32
	piece [3]byte
}

// reset begins the next document.
func (v *vocabulary) reset() {
	for _, t := range v.used {
		t.uses = 0
	}
	switch {
	case v.tokens == nil || len(v.stems) > 2*maxTokens: // A huge document leaves the maps too large to keep.
		*v = vocabulary{tokens: map[string]token{}, stems: map[string]*term{}}
	case max(len(v.tokens), len(v.stems)) >= maxTokens:
		clear(v.tokens)
		clear(v.stems)
	}
	v.used, v.sequence = v.used[:0], v.sequence[:0]
	v.bytes = 0
}

func inToken(b byte) bool { return isLetter(b) || b >= utf8.RuneSelf || isDigit(b) || b == '\'' }

// tokenEnd passes over the punctuation that may join the parts of a word.
func tokenEnd(text string, start int) (end int) {
	for end = start; ; end++ {
		for end < len(text) && inToken(text[end]) {
			end++
		}
		if end+1 >= len(text) || !inToken(text[end+1]) || !mayJoin(text[end]) {
			return end
		}
	}
}

func mayJoin(b byte) bool { return b == '-' || b == ',' || b == '.' }

// read counts each word of some texts as a number of uses. No phrase runs from one of the texts into the next.
func (v *vocabulary) read(uses int32, texts ...string) {
	for _, text := range texts {
		v.readOn(uses, text)
		v.sequence = append(v.sequence, 0)
	}
}

// readOn is read for a text that the next text continues.
func (v *vocabulary) readOn(uses int32, text string) {
	for start := 0; start < len(text) && v.bytes < maxTermBytes; start++ {
		if !inToken(text[start]) {
			continue
		}
		end := tokenEnd(text, start)
		t := v.tokenOf(text[start:end])
		if t.term != nil {
			v.count(t.term, uses)
			v.sequence = append(v.sequence, t.term.piece[:]...)
		} else {
			for _, term := range t.compound.terms {
				v.count(term, uses)
			}
			v.sequence = append(v.sequence, t.compound.sequence...)
		}
		v.sequence = v.sequence[:min(len(v.sequence), maxSequenceBytes)]
		start = end
	}
}

func (v *vocabulary) tokenOf(text string) token {
	t, known := v.tokens[text]
	if known {
		return t
	}
	if isPlainWord(text) {
		t.term = v.termOf(stem(strings.ToLower(text)))
	} else {
		t.compound = v.compoundOf(text)
	}
	if len(text) <= maxWordBytes && len(v.tokens) < maxTokens {
		v.tokens[strings.Clone(text)] = t
	}
	return t
}

func (v *vocabulary) compoundOf(text string) *compound {
	c := new(compound)
	for w := range words(text) {
		terms, pieces := w.stems()
		for _, text := range terms {
			c.terms = append(c.terms, v.termOf(text))
		}
		for _, piece := range pieces {
			c.sequence = appendPiece(c.sequence, piece)
		}
	}
	return c
}

func (v *vocabulary) termOf(stem string) *term {
	t := v.stems[stem]
	if t == nil {
		t = &term{text: strings.Clone(stem)} // Without the clone, the term would keep its whole document in memory.
		appendPiece(t.piece[:0], stem)
		v.stems[t.text] = t
	}
	return t
}

func (v *vocabulary) count(t *term, uses int32) {
	if t.uses >= prominentAfter || v.bytes >= maxTermBytes {
		return
	}
	if t.uses == 0 {
		v.used = append(v.used, t)
		v.bytes += len(t.text) + 1
	}
	t.uses += uses
	if t.uses >= prominentAfter {
		v.bytes += len(prominent) + len(t.text) + 1
	}
}

// list writes the document's terms, each after a space. Unless they are ranked, none is marked as prominent.
func (v *vocabulary) list(out *strings.Builder, ranked bool) {
	for _, t := range v.used {
		out.WriteByte(' ')
		out.WriteString(t.text)
		if t.uses >= prominentAfter && ranked {
			out.WriteString(" " + prominent)
			out.WriteString(t.text)
		}
	}
}
