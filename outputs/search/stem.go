package search

import (
	"slices"
	"strings"
)

// This is Martin Porter's Snowball algorithm for English. It runs here because the two databases' own stemmers
// disagree, and one of them drops common words.

var (
	irregular = map[string]string{
		"skis": "ski", "skies": "sky", "dying": "die", "lying": "lie", "tying": "tie", "idly": "idl", "gently": "gentl", "ugly": "ugli", "early": "earli",
		"only": "onli", "singly": "singl", "sky": "sky", "news": "news", "howe": "howe", "atlas": "atlas", "cosmos": "cosmos", "bias": "bias", "andes": "andes",
	}
	notInflected = strings.Fields("inning outing canning herring earring proceed exceed succeed")

	// Each step takes the first ending that the word has, so a longer one comes before any that it ends in.
	derivations = endings("ational:ate tional:tion enci:ence anci:ance abli:able entli:ent izer:ize ization:ize ation:ate ator:ate alism:al aliti:al alli:al " +
		"fulness:ful ousli:ous ousness:ous iveness:ive iviti:ive biliti:ble bli:ble ogi:og:l fulli:ful lessli:less li::cdeghkmnrt")
	qualities  = endings("ational:ate tional:tion alize:al icate:ic iciti:ic ical:ic ful ness")
	remainders = endings("al ance ence er ic able ible ant ement ment ent ism ate iti ous ive ize ion::st")
)

// ending is replaced where one of the letters in after, if any are given, comes before it.
type ending struct{ suffix, replacement, after string }

func endings(list string) (all []ending) {
	for entry := range strings.FieldsSeq(list) {
		parts := strings.Split(entry+"::", ":")
		all = append(all, ending{parts[0], parts[1], parts[2]})
	}
	return all
}

// stem takes the ending off a word in lower case. Only words of the letters a to z change.
func stem(word string) string {
	if len(word) <= 2 || strings.ContainsFunc(word, func(r rune) bool { return r < 'a' || r > 'z' }) {
		return word
	}
	if known, ok := irregular[word]; ok {
		return known
	}
	word = markConsonantY(word)
	// Endings are taken only from the word's regions, which start at r1 and r2.
	r1 := region(word, 0)
	for _, prefix := range []string{"gener", "commun", "arsen"} {
		if strings.HasPrefix(word, prefix) {
			r1 = len(prefix)
		}
	}
	r2 := region(word, r1)

	if word = singular(word); slices.Contains(notInflected, word) {
		return word
	}
	word = uninflected(word, r1)
	if n := len(word); n > 2 && (word[n-1] == 'y' || word[n-1] == 'Y') && !isVowel(word[n-2]) {
		word = word[:n-1] + "i"
	}
	word = replaceEnding(word, derivations, r1)
	if rest, found := strings.CutSuffix(word, "ative"); found && len(rest) >= r2 {
		word = rest
	} else {
		word = replaceEnding(word, qualities, r1)
	}
	word = replaceEnding(word, remainders, r2)
	switch rest := word[:len(word)-1]; {
	case strings.HasSuffix(word, "e") && (len(rest) >= r2 || len(rest) >= r1 && !endsShort(rest)), strings.HasSuffix(word, "ll") && len(rest) >= r2:
		word = rest
	}
	return strings.ReplaceAll(word, "Y", "y")
}

func markConsonantY(word string) string {
	if !strings.Contains(word, "y") {
		return word
	}
	letters := []byte(word)
	for i, letter := range letters {
		if letter == 'y' && (i == 0 || isVowel(letters[i-1])) {
			letters[i] = 'Y'
		}
	}
	return string(letters)
}

func singular(word string) string {
	n := len(word)
	switch {
	case strings.HasSuffix(word, "sses"):
		return word[:n-2]
	case strings.HasSuffix(word, "ies"), strings.HasSuffix(word, "ied"):
		return word[:max(n-2, min(n-1, 3))] // ties is tie, and cries is cri.
	case word[n-1] == 's' && word[n-2] != 'u' && word[n-2] != 's' && strings.ContainsAny(word[:n-2], vowels):
		return word[:n-1]
	}
	return word
}

func uninflected(word string, r1 int) string {
	for _, suffix := range []string{"eedly", "eed", "ingly", "edly", "ing", "ed"} {
		rest, found := strings.CutSuffix(word, suffix)
		switch n := len(rest); {
		case !found:
			continue
		case strings.HasPrefix(suffix, "ee") && n >= r1:
			return rest + "ee"
		case strings.HasPrefix(suffix, "ee"), !strings.ContainsAny(rest, vowels):
			return word
		case strings.HasSuffix(rest, "at"), strings.HasSuffix(rest, "bl"), strings.HasSuffix(rest, "iz"), n == r1 && endsShort(rest):
			return rest + "e"
		case n > 1 && rest[n-1] == rest[n-2] && strings.ContainsAny(rest[n-1:], "bdfgmnprt"):
			return rest[:n-1]
		}
		return rest
	}
	return word
}

func replaceEnding(word string, list []ending, from int) string {
	for _, e := range list {
		if word[len(word)-1] != e.suffix[len(e.suffix)-1] {
			continue
		}
		if rest, found := strings.CutSuffix(word, e.suffix); found {
			if len(rest) >= from && (e.after == "" || strings.Contains(e.after, rest[len(rest)-1:])) {
				return rest + e.replacement
			}
			break
		}
	}
	return word
}

const vowels = "aeiouy"

func isVowel(letter byte) bool { return strings.IndexByte(vowels, letter) >= 0 }

// region starts after the first consonant that follows a vowel.
func region(word string, from int) int {
	for i := from + 1; i < len(word); i++ {
		if isVowel(word[i-1]) && !isVowel(word[i]) {
			return i + 1
		}
	}
	return len(word)
}

// endsShort reports whether the last syllable is like that of hop.
func endsShort(word string) bool {
	n := len(word)
	return n >= 2 && isVowel(word[n-2]) && !isVowel(word[n-1]) && (n == 2 || !isVowel(word[n-3]) && !strings.ContainsAny(word[n-1:], "wxY"))
}
