package search

import (
	"cmp"
	"math/bits"
	"slices"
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

// run is a stretch of an excerpt. It is Marked if it is a word of the query.
type run struct {
	Text   string
	Marked bool
}

// field is a word as it is written, with its punctuation.
type field struct {
	text   string
	spaced bool
	wanted wordSet
}

// wordSet has a bit for each of a query's words, in their order, and fillerBit.
type wordSet uint64

// fillerBit is for a field that is only a filler, which may stand between two words of a phrase.
const fillerBit wordSet = 1 << 63

func (s wordSet) words() wordSet { return s &^ fillerBit }

// excerpter cuts the excerpts of one page of results.
type excerpter struct {
	// wanted has the query's words by each of their terms, and initials the first byte of each term.
	wanted   map[string]wordSet
	initials string
	// all has a bit for every word of the query, and following for each word that comes after another in a phrase.
	all, following wordSet
	// seen saves stemming a word again.
	seen map[string]wordSet
}

func newExcerpter(asked wording) excerpter {
	e := excerpter{wanted: map[string]wordSet{}, seen: map[string]wordSet{}}
	for i, w := range slices.Concat(asked.quoted, asked.loose) {
		e.all |= 1 << i
		if w.follows {
			e.following |= 1 << i
		}
		for _, term := range slices.Concat(w.stems, []string{cmp.Or(w.joined, w.stems[0])}) {
			e.wanted[term] |= 1 << i
			e.initials += term[:1]
		}
	}
	return e
}

func (e excerpter) wantedIn(text string) wordSet {
	found, known := e.seen[text]
	if known || e.all == 0 {
		return found
	}
	for w := range words(text) {
		if isFiller(w) {
			found |= fillerBit
		}
		if isPlain := len(w.parts) == 1 && isPlainWord(w.parts[0]); isPlain && !strings.Contains(e.initials, w.parts[0][:1]) {
			continue // Stemming never changes the first letter.
		}
		terms, _ := w.stems()
		for _, term := range terms {
			found |= e.wanted[term]
		}
	}
	e.seen[text] = found
	return found
}

// hasAll reports whether a text has every word of a query that has any.
func (e excerpter) hasAll(text string) bool { return e.all != 0 && e.wantedIn(text).words() == e.all }

// score rates some fields: first by how many of the query's words they have, and then by how many follow their neighbours in a phrase.
func (e excerpter) score(fields []field) int {
	var found, inOrder, before wordSet
	for _, f := range fields {
		found |= f.wanted.words()
		inOrder |= f.wanted & (before << 1) & e.following
		if f.wanted != fillerBit {
			before = f.wanted.words()
		}
	}
	return scoreOf(found, inOrder)
}

func scoreOf(found, inOrder wordSet) int {
	return bits.OnesCount64(uint64(found))*maxQueryWords + bits.OnesCount64(uint64(inOrder))
}

func (e excerpter) fields(text string) (fields []field) {
	for word := range strings.FieldsSeq(strings.ToValidUTF8(text, "")) {
		start := 0
		for i := range word {
			if i-start >= longestField {
				fields = append(fields, field{word[start:i], start == 0, e.wantedIn(word[start:i])})
				start = i
			}
		}
		fields = append(fields, field{word[start:], start == 0, e.wantedIn(word[start:])})
	}
	return fields
}

// cut returns the first passage with the best score among some texts, and the index of its text. If no text has any of the words, it
// returns the start of the first text that is not empty.
func (e excerpter) cut(texts ...string) (_ excerpt, from int) {
	var best []field
	bestStart, bestScore := 0, -1
	for i, text := range texts {
		if bestScore == scoreOf(e.all, e.following) {
			break
		}
		if e.all == 0 {
			text = text[:min(len(text), 2*excerptBytes)]
		}
		fields := e.fields(text)
		start, score := e.bestPassage(fields)
		if len(fields) > 0 && score > bestScore {
			best, from = fields, i
			bestStart, bestScore = start, score
		}
	}
	if bestScore <= 0 {
		from = 0
	}
	return runsOf(best, bestStart), from
}

func (e excerpter) bestPassage(fields []field) (start, best int) {
	for i, first := range fields {
		if first.wanted.words() == 0 {
			continue
		}
		if score := e.score(fields[i : i+fitting(fields[i:], excerptBytes-leadBytes)]); score > best {
			start, best = i, score
		}
	}
	for room := leadBytes; start > 0 && len(fields[start-1].text) < room; start-- {
		room -= len(fields[start-1].text) + 1
	}
	if fitting(fields, excerptBytes) == len(fields) {
		start = 0
	}
	return start, best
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
		add(word, f.wanted.words() != 0)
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
