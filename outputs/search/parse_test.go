package search

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func FuzzAnExpressionParsesOrGivesAPosition(f *testing.F) {
	for _, seed := range []string{"a", "a,(b|-c),-(d,e)", "-a|-b|(-c,-d)", "(-a|b),(-c|d)", " a | b ", "", "a,,", "((a)", "--a", "é)", "'\"\x00\xff"} {
		f.Add(seed)
	}
	position, onlyTerms := regexp.MustCompile(`^at position (\d+): `), regexp.MustCompile(`^(_[a-z0-9]+|[()&|!'])+$`)
	f.Fuzz(func(t *testing.T, text string) {
		c, err := parseExpression(tagged, text)
		if err != nil {
			at, _ := strconv.Atoi(position.FindStringSubmatch(err.Error())[1])
			require.LessOrEqual(t, at, utf8.RuneCountInString(text)+1)
			require.Positive(t, at)
			return
		}
		query := c.in(syntax{"'", "&", "|", "&!"})
		require.Regexp(t, onlyTerms, query)
		require.LessOrEqual(t, strings.Count(query, everyDocument), 1, "passes over the whole archive")
		if opposite, err := parseExpression(tagged, "-("+text+")"); err == nil {
			terms := []string{label(tagged, "a")}
			require.NotEqual(t, c.holds(terms), opposite.holds(terms))
		}
	})
}

func TestEndingsAreRemoved(t *testing.T) {
	t.Parallel()
	for _, family := range []string{"close closes closed closing", "party parties", "run runs running", "die dies died dying", "nation national nationally", "hope hoping hopeful"} {
		for word := range strings.FieldsSeq(family) {
			assert.Equal(t, stem(strings.Fields(family)[0]), stem(word), word)
		}
	}
	assert.NotEqual(t, stem("new"), stem("news"))
	assert.NotEqual(t, stem("hopping"), stem("hoping"))
}

func TestStemsAgreeWithPostgreSQL(t *testing.T) {
	t.Parallel()
	if os.Getenv("TEST_POSTGRES") == "" {
		t.Skip("needs TEST_POSTGRES")
	}
	conn, err := pgx.Connect(t.Context(), os.Getenv("TEST_POSTGRES"))
	require.NoError(t, err)
	defer conn.Close(t.Context())
	if major, _ := strconv.Atoi(conn.PgConn().ParameterStatus("server_version")[:2]); major > 17 {
		t.Skip("later releases have a revised algorithm")
	}
	suffixes := []string{"s", "es", "ies", "ied", "sses", "us", "eed", "ed", "ing", "ly", "y", "e", "l", "ative"}
	for _, list := range [][]ending{derivations, qualities, remainders} {
		for _, e := range list {
			suffixes = append(suffixes, e.suffix)
		}
	}
	generator := rapid.StringMatching(`(gener|y)?([bcdlnprstwxy]{0,2}[aeiouy]){0,3}[bdlnpstwx]{0,2}(` + strings.Join(suffixes, "|") + `){1,2}`)
	words := make([]string, 20_000)
	for seed := range words {
		words[seed] = generator.Example(seed)
	}
	var stems []string
	require.NoError(t, conn.QueryRow(t.Context(), `SELECT array_agg(coalesce((ts_lexize('english_stem', word))[1], '') ORDER BY n)
		FROM unnest($1::text[]) WITH ORDINALITY AS words (word, n)`, words).Scan(&stems))
	for i, word := range words {
		if stems[i] != "" { // A stop word.
			require.Equal(t, stems[i], stem(word), word)
		}
	}
}
