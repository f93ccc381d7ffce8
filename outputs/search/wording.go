package search

import (
	"cmp"
	"slices"
	"strings"

	"post-publication-combiner/model/story/markup"
)

const (
	// A query's words past these limits are ignored, and a further phrase needs only its words.
	maxQueryBytes = 2048
	maxQueryWords = 32
	maxPhrases    = 3
	// maxOptionalWords bounds the combinations of words that a story with only some of them is looked up by.
	maxOptionalWords = 6
)

// fillers are not required of a document, unless the query has no other words. The second line is what makes a question.
var fillers = markup.Set(`a an and are as at be by for from in is it of on or that the to was with
	am can could did do does how i me my our should we what when where which why would you your`)

func isFiller(w word) bool { return len(w.parts) == 1 && fillers[w.parts[0]] }

// wording is what q asks for.
type wording struct {
	// quoted words are required. loose words are required too, unless few stories have all of them.
	quoted, loose []wanted
	// phrases are as a story's sequence would have them.
	phrases [][]byte
}

// wanted is a word of a query. A story has it if it has all of stems, or joined unless that is "".
type wanted struct {
	stems  []string
	joined string
	// follows is set for a word of a phrase other than its first.
	follows bool
}

func (w wording) isEmpty() bool { return len(w.quoted)+len(w.loose) == 0 }

var quotes = strings.NewReplacer("“", `"`, "”", `"`, "„", `"`, "«", `"`, "»", `"`, "＂", `"`)

// parseWording takes any text. A quotation mark that is not closed is punctuation.
func parseWording(text string) (asked wording) {
	if len(text) > maxQueryBytes { // The last word may have been cut in two.
		text = text[:cmp.Or(strings.LastIndexByte(text[:maxQueryBytes], ' ')+1, maxQueryBytes)]
	}
	var loose []word
	stretches := strings.Split(quotes.Replace(text), `"`)
	for i, stretch := range stretches {
		if isQuoted := i%2 == 1 && i+1 < len(stretches); isQuoted {
			asked.addPhrase(slices.Collect(words(stretch)))
		} else {
			loose = slices.AppendSeq(loose, words(stretch))
		}
	}
	if asked.isEmpty() {
		loose = withoutFillers(loose)
	} else {
		loose = slices.DeleteFunc(loose, isFiller)
	}
	for _, w := range loose {
		next := wantedOf(w)
		repeated := slices.ContainsFunc(asked.loose, func(other wanted) bool { return slices.Equal(other.stems, next.stems) })
		if !repeated && len(asked.quoted)+len(asked.loose) < maxQueryWords {
			asked.loose = append(asked.loose, next)
		}
	}
	return asked
}

// withoutFillers drops the fillers, unless there are no other words.
func withoutFillers(all []word) []word {
	meant := slices.DeleteFunc(slices.Clone(all), isFiller)
	if len(meant) == 0 {
		return all
	}
	return meant
}

func (w *wording) addPhrase(phrase []word) {
	var sequence []byte
	count := 0
	for _, each := range phrase {
		_, pieces := each.stems()
		for _, piece := range pieces {
			sequence = appendPiece(sequence, piece)
			count++
		}
	}
	if count > 1 && len(w.phrases) < maxPhrases {
		w.phrases = append(w.phrases, sequence)
	}
	for i, each := range withoutFillers(phrase) {
		if len(w.quoted) < maxQueryWords {
			next := wantedOf(each)
			next.follows = i > 0
			w.quoted = append(w.quoted, next)
		}
	}
}

func wantedOf(w word) (found wanted) {
	for _, part := range w.parts[:min(len(w.parts), maxQueryWords)] {
		found.stems = append(found.stems, stem(part))
	}
	if w.joined != "" {
		found.joined = stem(w.joined)
	}
	return found
}

// in is the condition that a story has the word in a place: inTitle, prominent, or "" for anywhere.
func (w wanted) in(place string) condition {
	parts := make([]condition, len(w.stems))
	for i, stem := range w.stems {
		parts[i] = hasTerm(place + stem)
	}
	if w.joined == "" {
		return join(allOf, parts...)
	}
	return join(anyOf, hasTerm(place+w.joined), join(allOf, parts...))
}

func eachIn(place string, all []wanted) []condition {
	conditions := make([]condition, len(all))
	for i, w := range all {
		conditions[i] = w.in(place)
	}
	return conditions
}

// anyWordIn is the condition that a story has any of the words in a place. The wording must not be empty.
func (w wording) anyWordIn(place string) condition {
	return join(anyOf, eachIn(place, slices.Concat(w.quoted, w.loose))...)
}

// wordsIn is the condition that a story has the words in a place, except for up to spare of the loose words. If it may lack some, only the
// longest words count, since those are likely to be the rarest.
func (w wording) wordsIn(place string, spare int) condition {
	if spare == 0 {
		return join(allOf, eachIn(place, slices.Concat(w.quoted, w.loose))...)
	}
	longest := slices.SortedStableFunc(slices.Values(w.loose), func(a, b wanted) int {
		return len(strings.Join(b.stems, "")) - len(strings.Join(a.stems, ""))
	})
	optional := eachIn(place, longest[:min(len(longest), maxOptionalWords)])
	return join(allOf, append(eachIn(place, w.quoted), atLeast(len(optional)-spare, optional))...)
}

// atLeast is the condition that at least count of some conditions hold. count must be from 1 to their number.
func atLeast(count int, of []condition) condition {
	switch count {
	case 1:
		return join(anyOf, of...)
	case len(of):
		return join(allOf, of...)
	}
	return join(anyOf, join(allOf, of[0], atLeast(count-1, of[1:])), atLeast(count, of[1:]))
}
