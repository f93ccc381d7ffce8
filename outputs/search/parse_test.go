package search

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func FuzzAnExpressionParsesOrGivesAPosition(f *testing.F) {
	for _, seed := range []string{"a", "a,(b|-c),-(d,e)", "-a|-b|(-c,-d)", "(-a|b),(-c|d)", " a | b ", "", "a,,", "((a)", "--a", "é)",
		"'\"\x00\xff"} {
		f.Add(seed)
	}
	position, onlyTerms := regexp.MustCompile(`^at position (\d+): `), regexp.MustCompile(`^(_[a-z0-9]+|[()&|!'])+$`)
	meaning := func(name string) condition { return hasTerm(label(tagged, name)) }
	f.Fuzz(func(t *testing.T, text string) {
		c, err := parseExpression(text, meaning)
		if err != nil {
			at, _ := strconv.Atoi(position.FindStringSubmatch(err.Error())[1])
			require.LessOrEqual(t, at, utf8.RuneCountInString(text)+1)
			require.Positive(t, at)
			return
		}
		query := c.in(syntax{"'", "&", "|", "&!"})
		require.Regexp(t, onlyTerms, query)
		require.LessOrEqual(t, strings.Count(query, everyDocument), 1, "passes over the whole archive")
		if opposite, err := parseExpression("-("+text+")", meaning); err == nil {
			terms := []string{label(tagged, "a")}
			require.NotEqual(t, c.holds(terms), opposite.holds(terms))
		}
	})
}

func TestEndingsAreRemoved(t *testing.T) {
	t.Parallel()
	for _, family := range []string{"close closes closed closing", "party parties", "run runs running", "die dies died dying",
		"nation national nationally", "hope hoping hopeful"} {
		for word := range strings.FieldsSeq(family) {
			assert.Equal(t, stem(strings.Fields(family)[0]), stem(word), word)
		}
	}
	assert.NotEqual(t, stem("new"), stem("news"))
	assert.NotEqual(t, stem("hopping"), stem("hoping"))
}

// Stems are stored, so a later version of the algorithm, which differs on these words, needs a new index.
func TestStemsAreThoseThatAreStored(t *testing.T) {
	t.Parallel()
	for word, want := range map[string]string{"university": "univers", "organization": "organ", "emergency": "emerg", "added": "ad",
		"evening": "even", "naïve": "naïve"} {
		assert.Equal(t, want, stem(word))
	}
}
