package search

import (
	"math/bits"
	"strings"
	"unicode"
)

const (
	// An excerpt has about excerptBytes, of which about leadBytes come before the first word that was asked for.
	excerptBytes, leadBytes = 240, 60
	// longestField is where a run without spaces is cut, as in Chinese.
	longestField = 45
)

// excerpt is a passage of a story, in runs.
type excerpt []run

// run is Marked where it is a word that was asked for.
type run struct {
	Text   string
	Marked bool
}

// field is a word as it is written, with its punctuation. stems has a bit for each of the query's that it holds.
type field struct {
	text   string
	spaced bool
	stems  uint32
}

// excerpter cuts the excerpts of one page of results.
type excerpter struct {
	stems []string
	// seen saves stemming a word again.
	seen map[string]uint32
}

func (e excerpter) stemsIn(text string) uint32 {
	found, known := e.seen[text]
	if known || e.stems == nil {
		return found
	}
	for word := range words(text) {
		for i, wanted := range e.stems {
			if word[0] == wanted[0] && stem(word) == wanted { // Stemming never changes the first letter.
				found |= 1 << i
			}
		}
	}
	e.seen[text] = found
	return found
}

func (e excerpter) fields(text string) (fields []field) {
	for word := range strings.FieldsSeq(strings.ToValidUTF8(text, "")) {
		start := 0
		for i := range word {
			if i-start >= longestField {
				fields = append(fields, field{word[start:i], start == 0, e.stemsIn(word[start:i])})
				start = i
			}
		}
		fields = append(fields, field{word[start:], start == 0, e.stemsIn(word[start:])})
	}
	return fields
}

// cut takes the first passage that has the most of the query's words, from the first of some texts that has so many.
// Where none has any, it is the start of the first text that is not empty.
func (e excerpter) cut(texts ...string) excerpt {
	var best []field
	bestStart, bestCount := 0, -1
	for _, text := range texts {
		if bestCount == len(e.stems) {
			break
		}
		fields := e.fields(text)
		start, count := bestPassage(fields)
		if len(fields) > 0 && count > bestCount {
			best = fields
			bestStart, bestCount = start, count
		}
	}
	return runsOf(best, bestStart)
}

func bestPassage(fields []field) (start, count int) {
	for i, first := range fields {
		if first.stems == 0 {
			continue
		}
		var stems uint32
		for _, f := range fields[i : i+fitting(fields[i:], excerptBytes-leadBytes)] {
			stems |= f.stems
		}
		if bits.OnesCount32(stems) > count {
			start, count = i, bits.OnesCount32(stems)
		}
	}
	for room := leadBytes; start > 0 && len(fields[start-1].text) < room; start-- {
		room -= len(fields[start-1].text) + 1
	}
	if fitting(fields, excerptBytes) == len(fields) {
		start = 0
	}
	return start, count
}

// fitting counts the first fields that fit into some bytes.
func fitting(fields []field, room int) int {
	for i, f := range fields {
		room -= len(f.text) + 1
		if room < 0 {
			return i
		}
	}
	return len(fields)
}

func runsOf(fields []field, start int) (runs excerpt) {
	add := func(text string, marked bool) {
		if last := len(runs) - 1; last >= 0 && !marked && !runs[last].Marked {
			runs[last].Text += text
		} else if text != "" {
			runs = append(runs, run{text, marked})
		}
	}
	if start > 0 {
		add("…", false)
	}
	end := start + fitting(fields[start:], excerptBytes)
	for _, f := range fields[start:end] {
		if f.spaced && runs != nil {
			add(" ", false)
		}
		word := strings.TrimRightFunc(f.text, unicode.IsPunct)
		add(word, f.stems != 0)
		add(f.text[len(word):], false)
	}
	if end < len(fields) {
		add(" …", false)
	}
	return runs
}

func (e excerpt) String() string {
	var text strings.Builder
	for _, r := range e {
		text.WriteString(r.Text)
	}
	return text.String()
}
