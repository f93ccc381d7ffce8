package snapshots

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestListsAreMatchedByIdentity(t *testing.T) {
	var posts []string
	for n := 100; n > 0; n-- {
		posts = append(posts, fmt.Sprintf(`{"id":"%d","text":"Post %[1]d"}`, n))
	}
	blog := strings.Join(posts, ",")
	for name, c := range map[string]struct{ from, to, want string }{
		"a new post": {blog, `{"id":"101"},` + blog, `[{"op":"add","path":"/0","value":{"id":"101"}}]`},
		"a new post above a corrected one": {blog, `{"id":"101"},` + strings.Replace(blog, "Post 100", "Corrected", 1),
			`[{"op":"replace","path":"/0/text","value":"Corrected"},{"op":"add","path":"/0","value":{"id":"101"}}]`},
		"a post in place of another": {`{"id":1,"a":1}`, `{"id":2,"a":1}`,
			`[{"op":"remove","path":"/0"},{"op":"add","path":"/-","value":{"id":2,"a":1}}]`},
		"elements without ids": {`"a",{"p":1},"b","c","d"`, `"new","a",{"p":2},"b"`,
			`[{"op":"replace","path":"/1/p","value":2},{"op":"remove","path":"/4"},{"op":"remove","path":"/3"},{"op":"add","path":"/0",` +
				`"value":"new"}]`},
		"another spelling": {`{"a":"é","b":1}`, `{ "b": 1, "a": "\u00e9" }`, `[]`},
	} {
		patch, err := patchBetween([]byte("["+c.from+"]"), []byte("["+c.to+"]"))
		require.NoError(t, err)
		assert.JSONEq(t, c.want, string(patch), name)
	}
}

func randomValue(random *rand.Rand, depth int) any {
	switch kind := random.IntN(4); {
	case depth == 0 || kind == 0:
		return []any{nil, 1.0, 2.0, "a", true}[random.IntN(5)]
	case kind == 1:
		object := map[string]any{}
		for range random.IntN(4) {
			object[[]string{"id", "a/b", "~"}[random.IntN(3)]] = randomValue(random, depth-1)
		}
		return object
	}
	list := []any{}
	for range random.IntN(7) {
		list = append(list, randomValue(random, depth-1))
	}
	return list
}

// applied follows RFC 6902 for one operation.
func applied(document any, op string, path []string, value any) any {
	if len(path) == 0 {
		return value
	}
	if object, isObject := document.(map[string]any); isObject {
		object[path[0]] = applied(object[path[0]], op, path[1:], value)
		if op == "remove" && len(path) == 1 {
			delete(object, path[0])
		}
		return object
	}
	list := document.([]any)
	i, err := strconv.Atoi(path[0])
	switch {
	case err != nil:
		return append(list, value)
	case op == "add" && len(path) == 1:
		return slices.Insert(list, i, value)
	case op == "remove" && len(path) == 1:
		return slices.Delete(list, i, i+1)
	}
	list[i] = applied(list[i], op, path[1:], value)
	return list
}

func TestAPatchLeadsFromOneTextToTheOther(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		document, want := randomValue(random, 3), randomValue(random, 3)
		from, _ := json.Marshal(document)
		to, _ := json.Marshal(want)
		encoded, err := patchBetween(from, to)
		require.NoError(t, err)
		var operations []struct {
			Op, Path string
			Value    any
		}
		require.NoError(t, json.Unmarshal(encoded, &operations))
		for _, o := range operations {
			document = applied(document, o.Op, slices.Collect(jsontext.Pointer(o.Path).Tokens()), o.Value)
		}
		require.Equal(t, want, document, "from %s by %s", from, encoded)
	}
}
