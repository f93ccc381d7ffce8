package rawjson_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"post-publication-combiner/model/rawjson"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func requireAgreement(t require.TestingT, data []byte) {
	object, err := rawjson.ParseObject(data)
	isObject := json.Valid(data) && bytes.TrimSpace(data)[0] == '{'
	require.Equal(t, isObject, err == nil, "%q: %v", data, err)
	if isObject {
		var want, got bytes.Buffer
		require.NoError(t, json.Compact(&want, data))
		require.NoError(t, json.Compact(&got, object.Append(nil)))
		require.Equal(t, want.String(), got.String())
	}
}

func TestEveryByteAtEveryPlaceOfAStringIsJudgedAsTheStandardLibraryDoes(t *testing.T) {
	for c := range 256 {
		for place := range 18 {
			for _, lead := range []string{"", `\`, `\u00e`, "é", "#]!"} {
				requireAgreement(t,
					[]byte(`{"a":"`+strings.Repeat("x", place)+lead+string([]byte{byte(c)})+strings.Repeat("y", 17-place)+`"}`))
			}
		}
	}
}

func TestAnySequenceOfTokensIsJudgedAsTheStandardLibraryDoes(t *testing.T) {
	tokens := rapid.SampledFrom([]string{"{", "}", "[", "]", ",", ":", `"a"`, `"a":`, `"`, "1", "-0.5e+3", "01", "true", "nul", " ", "\x00",
		"{}", "[]"})
	rapid.Check(t, func(t *rapid.T) {
		for _, value := range rapid.SliceOfN(rapid.SliceOfN(tokens, 0, 6), 50, 50).Draw(t, "values") {
			requireAgreement(t, []byte(`{"k":`+strings.Join(value, "")+"}"))
		}
	})
}

func FuzzObjectAgreesWithTheStandardLibrary(f *testing.F) {
	f.Add([]byte(` {"a" : [1, -2.5e3, true, null, {"b":"c\u00e9\n\"d"}], "":{} } `))
	f.Add([]byte(`{"a":1,}`))
	f.Fuzz(func(t *testing.T, data []byte) { requireAgreement(t, data) })
}
