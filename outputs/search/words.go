package search

import (
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"github.com/cespare/xxhash/v2"
	"golang.org/x/text/unicode/norm"
)

// A term is a word's stem, or starts with one of these prefixes, which no word does. The database is given nothing but terms, so no user's
// text can reach its query syntax.
const (
	everyDocument    = "_all"
	inTitle          = "_h"
	prominent        = "_p"
	tagged           = "_t"
	inSection        = "_s"
	ofType           = "_k"
	inLanguage       = "_l"
	fromOrganisation = "_o"
	// shownAs comes before tagged or inSection, in the label of the name that pages show.
	shownAs = "_n"
	// notEnglish saves most stories a term for their language.
	notEnglish = "_foreign"
)

// maxWordBytes cuts off what is no word, such as a hash.
const maxWordBytes = 64

// label is the term of a name, such as a tag or a section.
func label(kind, name string) string {
	return kind + strconv.FormatUint(xxhash.Sum64String(strings.Join(strings.Fields(fold(name)), " ")), 36)
}

// undecomposed are the letters that Unicode does not split into a base and an accent.
var undecomposed = strings.NewReplacer(
	"ß", "ss", "æ", "ae", "œ", "oe", "ø", "o", "ł", "l", "đ", "d", "ð", "d", "þ", "th", "ı", "i", "ħ", "h", "ς", "σ",
	"’", "'", "‘", "'", "ʼ", "'", "\u2010", "-",
)

// fold removes case, accents, the vowel points of Arabic and Hebrew, and invisible characters such as the soft hyphen.
func fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(text)
	}
	return undecomposed.Replace(norm.NFC.String(strings.Map(func(r rune) rune {
		const tatweel, voiced, semiVoiced = '\u0640', '\u3099', '\u309a' // The last two make other kana, and are no accents.
		if r < utf8.RuneSelf || r == voiced || r == semiVoiced {
			return unicode.ToLower(r)
		}
		isHebrewPoint := unicode.Is(unicode.Hebrew, r) && unicode.IsMark(r)
		if r == tatweel || unicode.In(r, unicode.Inherited, unicode.Cf) || isHebrewPoint {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(text))))
}

// word is folded, and has no apostrophes or possessive s.
type word struct {
	// parts has several where the word is written with hyphens, commas or points, as in covid-19, 10,000 and U.K.
	// In a run of Chinese or Japanese, each character is a part.
	parts []string
	// joined is the parts written as one. It is "" for a word of one part, and for Chinese and Japanese.
	joined string
}

// words yields a text's words.
func words(text string) iter.Seq[word] {
	return func(yield func(word) bool) {
		for rest := fold(strings.Map(separate, text)); rest != ""; {
			var next word
			next, rest = cutWord(rest)
			if next.parts != nil && !yield(next) {
				return
			}
		}
	}
}

func isLetter(b byte) bool { return b|0x20-'a' < 26 }
func isDigit(b byte) bool  { return b-'0' < 10 }

// isPlainWord reports whether a text is one word of ASCII letters, which needs no folding beyond its case.
func isPlainWord(text string) bool {
	for i := range len(text) {
		if !isLetter(text[i]) {
			return false
		}
	}
	return text != "" && len(text) <= maxWordBytes
}

func isIdeograph(r rune) bool {
	return r >= 0x3000 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
}

func inPart(r rune) bool {
	isMark := r >= utf8.RuneSelf && unicode.IsMark(r)
	isAlphanumeric := unicode.IsLetter(r) || unicode.IsDigit(r)
	return (isAlphanumeric || r == '\'' || isMark) && !isIdeograph(r)
}

// cutWhile splits a text after its first characters that pass a test.
func cutWhile(text string, test func(rune) bool) (run, rest string) {
	rest = strings.TrimLeftFunc(text, test)
	return text[:len(text)-len(rest)], rest
}

// cutWord takes the first word off a folded text. The word has no parts where there are only apostrophes, or nothing.
func cutWord(text string) (w word, rest string) {
	_, text = cutWhile(text, func(r rune) bool { return !inPart(r) && !isIdeograph(r) })
	if run, rest := cutWhile(text, isIdeograph); run != "" {
		return word{parts: strings.Split(run, "")}, rest
	}
	for written, rest := cutWhile(text, inPart); ; {
		if part := cleanPart(written); part != "" {
			w.parts = append(w.parts, part)
		}
		next, after := cutWhile(rest[min(1, len(rest)):], inPart)
		if next == "" || !joins(written, rest[0], next) {
			if len(w.parts) > 1 {
				w.joined = clip(strings.Join(w.parts, ""))
			}
			return w, rest
		}
		written, rest = next, after
	}
}

func cleanPart(written string) string {
	return clip(strings.ReplaceAll(strings.TrimSuffix(strings.Trim(written, "'"), "'s"), "'", ""))
}

func clip(text string) string {
	if len(text) <= maxWordBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxWordBytes], "")
}

func isNumber(text string) bool { return strings.Trim(text, "0123456789") == "" }

// joins reports whether a character makes one word of the parts around it. A range such as 10-12 and a fraction such as 3.5 stay apart.
func joins(before string, between byte, after string) bool {
	const groupDigits = 3
	switch between {
	case '-':
		return !isNumber(before) || !isNumber(after)
	case ',':
		startsWithGroup := len(after) >= groupDigits && isNumber(after[:groupDigits]) && !startsWithDigit(after[groupDigits:])
		return isNumber(before) && startsWithGroup
	case '.':
		followsInitial := len(before) == 1 && isLetter(before[0])
		return followsInitial && len(cleanPart(after)) == 1 && isLetter(after[0])
	}
	return false
}

func startsWithDigit(text string) bool { return text != "" && isDigit(text[0]) }

// pieces are what a phrase is compared by. They are the same for covid19 and covid-19, for 10000 and 10,000, and for UK and U.K.
func (w word) pieces() []string {
	last := w.parts[len(w.parts)-1]
	isGroupedNumber := isNumber(w.parts[0]) && startsWithDigit(last)
	isAcronym := len(w.joined) == len(w.parts) && !startsWithDigit(last)
	if w.joined != "" && (isGroupedNumber || isAcronym) {
		return []string{w.joined}
	}
	name := strings.TrimRight(last, "0123456789")
	if name != last && isPlainWord(name) {
		return append(slices.Clone(w.parts[:len(w.parts)-1]), name, last[len(name):])
	}
	return w.parts
}

// stems gives all the terms that a text with the word is found by, and the stems of its pieces in their order.
func (w word) stems() (terms, pieces []string) {
	written := w.pieces()
	for _, piece := range written {
		pieces = append(pieces, stem(piece))
	}
	terms = slices.Clip(pieces)
	if !slices.Equal(written, w.parts) {
		for _, part := range w.parts {
			terms = append(terms, stem(part))
		}
	}
	if w.joined != "" && w.joined != written[0] {
		terms = append(terms, stem(w.joined))
	}
	return terms, pieces
}

// appendPiece adds three bytes of a stem's hash to a sequence. A story that has a phrase's words in another order passes for
// having the phrase about once in a million times. Sequences are stored, so the hash must not change.
func appendPiece(sequence []byte, stem string) []byte {
	hash := xxhash.Sum64String(stem)
	return append(sequence, byte(hash), byte(hash>>8), byte(hash>>16))
}

// separate replaces with a space each character that ends a word but that fold would drop or spell in letters: the
// zero-width space, and symbols such as ™.
func separate(r rune) rune {
	if r >= utf8.RuneSelf && (r == '\u200b' || unicode.Is(unicode.So, r)) {
		return ' '
	}
	return r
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
