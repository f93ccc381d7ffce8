package search

import (
	"iter"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/text/unicode/norm"
)

// A term is a word's stem, or starts with one of these, which no word does. So terms are all that a database is given,
// and nobody's text can reach its query syntax.
const (
	everyDocument = "_all"
	inTitle       = "_h"
	prominent     = "_p"
	tagged        = "_t"
	inSection     = "_s"
	ofType        = "_k"
)

// maxWordBytes cuts off what is no word, such as a hash.
const maxWordBytes = 64

// label is the term of a tag, a section or a type.
func label(kind, name string) string {
	return kind + strconv.FormatUint(xxhash.Sum64String(strings.Join(strings.Fields(fold(name)), " ")), 36)
}

// undecomposed are the letters that Unicode does not split into a base and an accent.
var undecomposed = strings.NewReplacer("ß", "ss", "æ", "ae", "œ", "oe", "ø", "o", "ł", "l", "đ", "d", "ð", "d", "þ", "th", "ı", "i", "ħ", "h", "ς", "σ", "’", "'", "ʼ", "'")

// fold removes case, accents and invisible characters such as the soft hyphen.
func fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(text)
	}
	return undecomposed.Replace(strings.Map(func(r rune) rune {
		if r >= 0x300 && r <= 0x36f || r >= utf8.RuneSelf && unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(text)))
}

// words yields a text's folded words, without apostrophes or a possessive s. In scripts that are written without
// spaces, each character is a word.
func words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for word := range strings.FieldsFuncSeq(strings.Map(spaceOut, unspaced(fold(text))), func(r rune) bool { return r == ' ' }) {
			word = strings.ReplaceAll(strings.TrimSuffix(strings.Trim(word, "'"), "'s"), "'", "")
			if len(word) > maxWordBytes {
				word = strings.ToValidUTF8(word[:maxWordBytes], "")
			}
			if word != "" && !yield(word) {
				return
			}
		}
	}
}

func spaceOut(r rune) rune {
	if r == '\'' || unicode.IsLetter(r) || unicode.IsDigit(r) || r >= utf8.RuneSelf && unicode.IsMark(r) {
		return r
	}
	return ' '
}

func unspaced(text string) string {
	alone := func(r rune) bool {
		return r >= 0x3000 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
	}
	if !strings.ContainsFunc(text, alone) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if alone(r) {
			out.WriteString(" " + string(r) + " ")
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
