package search

import (
	"iter"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"github.com/cespare/xxhash/v2"
	"golang.org/x/text/unicode/norm"
)

// A term is a word's stem, or starts with one of these, which no word does. A database is given nothing but terms,
// so nobody's text can reach its query syntax.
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
var undecomposed = strings.NewReplacer("ß", "ss", "æ", "ae", "œ", "oe", "ø", "o", "ł", "l", "đ", "d", "ð", "d", "þ", "th", "ı", "i", "ħ", "h", "ς", "σ", "’", "'", "‘", "'", "ʼ", "'")

// fold removes case, accents, the vowel points of Arabic and Hebrew, and invisible characters such as the soft hyphen.
func fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(text)
	}
	return undecomposed.Replace(norm.NFC.String(strings.Map(func(r rune) rune {
		const tatweel, voiced, semiVoiced = '\u0640', '\u3099', '\u309a' // The last two make other kana, and are no accents.
		if r >= utf8.RuneSelf && r != voiced && r != semiVoiced &&
			(r == tatweel || unicode.In(r, unicode.Inherited, unicode.Cf) || unicode.Is(unicode.Hebrew, r) && unicode.IsMark(r)) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(text))))
}

// words yields a text's folded words, without apostrophes or a possessive s. In Chinese and Japanese, each character is a word.
func words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for word := range strings.FieldsSeq(spaced(fold(strings.Map(separate, text)))) {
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

// separate blanks what ends a word, but that fold would drop or spell in letters: the zero-width space, and symbols such as ™.
func separate(r rune) rune {
	if r >= utf8.RuneSelf && (r == '\u200b' || unicode.Is(unicode.So, r)) {
		return ' '
	}
	return r
}

// spaced leaves nothing but words and the spaces between them.
func spaced(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range text {
		switch {
		case r >= 0x3000 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana):
			out.WriteString(" " + string(r) + " ")
		case r == '\'' || unicode.IsLetter(r) || unicode.IsDigit(r) || r >= utf8.RuneSelf && unicode.IsMark(r):
			out.WriteRune(r)
		default:
			out.WriteByte(' ')
		}
	}
	return out.String()
}

// stem takes the ending off an English word in lower case, by the Snowball algorithm. The databases' own stemmers disagree.
func stem(word string) string {
	if strings.ContainsFunc(word, func(r rune) bool { return r < 'a' || r > 'z' }) {
		return word
	}
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	return env.Current()
}
