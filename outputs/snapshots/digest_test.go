package snapshots

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
)

// spell writes a small value, in one of the ways that it can be written.
func spell(random *rand.Rand, depth int) string {
	kind, parts := random.IntN(3), []string{}
	if depth == 0 || kind == 0 {
		spellings := [][]string{{"null"}, {`"null"`}, {"1"}, {`"1"`, `"\u0031"`}, {"9007199254740992"}, {"9007199254740993"},
			{`"é/"`, `"\u00e9\/"`}}[random.IntN(7)]
		return spellings[random.IntN(len(spellings))]
	}
	for _, name := range random.Perm(2)[:random.IntN(3)] {
		if parts = append(parts, spell(random, depth-1)); kind == 2 {
			parts[len(parts)-1] = fmt.Sprintf(`"%d":%s`, name, parts[len(parts)-1])
		}
	}
	comma := "," + strings.Repeat(" \n", random.IntN(2))
	if kind == 1 {
		return "[" + strings.Join(parts, comma) + "]"
	}
	random.Shuffle(len(parts), reflect.Swapper(parts))
	return "{" + strings.Join(parts, comma) + "}"
}

func TestTwoTextsHaveOneDigestExactlyWhenTheyMeanTheSame(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	digests, meanings := map[string]model.Digest{}, map[model.Digest]string{}
	for range 20_000 {
		text := []byte(`{"a":` + spell(random, 3) + "}")
		object, err := rawjson.ParseObject(text)
		require.NoError(t, err)
		digest, err := digestOf(object)
		require.NoError(t, err)
		var value any
		require.NoError(t, decodeKeepingDigits(text, &value))
		meaning, err := json.Marshal(value)
		require.NoError(t, err)
		require.Equal(t, cmp.Or(digests[string(meaning)], digest), digest, "%s", text)
		require.Equal(t, cmp.Or(meanings[digest], string(meaning)), string(meaning))
		digests[string(meaning)], meanings[digest] = digest, string(meaning)
	}
	require.Greater(t, len(digests), 1000)
}

func decodeKeepingDigits(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// Digests are stored, so a string must hash as it did when jsontext alone unescaped it.
func TestAnEscapedStringKeepsItsStoredHash(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	pieces := strings.Fields(`a é 😀 \" \\ \/ \b \f \n \r \t \u003c \u00E9 \u0000 \u20ac \ufffd \ud83d \ude00 u0041 ` + "\xff \xe2\x82")
	for range 20_000 {
		quoted := `"\n`
		for range random.IntN(6) {
			quoted += pieces[random.IntN(len(pieces))]
		}
		quoted += `"`
		text, _ := jsontext.AppendUnquote([]byte(`"`), []byte(quoted))
		require.Equal(t, xxhash.Sum64(append(text, '"')), hashScalar([]byte(quoted)), quoted)
	}
}

func BenchmarkDigest(b *testing.B) {
	paragraph := `\u003cp\u003e` + strings.Repeat(`The harbour’s \"new\" ferry sails on Mondays and Thursdays. `, 8) + `\u003c/p\u003e\n`
	object := rawjson.ObjectOf([]byte(`{"content":{"title":"Ferry","body":"` + strings.Repeat(paragraph, 40) + `"}}`))
	for b.Loop() {
		_, _ = digestOf(object)
	}
}
