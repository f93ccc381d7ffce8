package pages

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// history is each document's revisions, oldest first.
type history [][]revision

func randomHistory(random *rand.Rand) history {
	h := make(history, 3)
	for version := int64(1); version <= 12; version++ {
		r, base := revision{version: version, at: version}, fmt.Sprint("/", random.IntN(3))
		if random.IntN(4) > 0 {
			r.pages = []claim{{path: base, status: http.StatusOK}, {path: base + "/x", slug: "x", status: http.StatusOK}}[:1+random.IntN(2)]
		}
		n := random.IntN(len(h))
		h[n] = append(h[n], r)
	}
	return h
}

func TestWhateverHappenedAPathAnswersWithAPageOrLeadsToOne(t *testing.T) {
	t.Parallel()
	for seed := range uint64(2000) {
		answers, live := map[string]claim{}, map[string]bool{}
		for _, revisions := range randomHistory(rand.New(rand.NewPCG(seed, 0))) {
			rows := map[string]claim{}
			for _, r := range revisions {
				for _, e := range r.edits(slices.Collect(maps.Values(rows))) {
					rows[e.after.path] = e.after
				}
			}
			var last revision
			if len(revisions) > 0 {
				last = revisions[len(revisions)-1]
			}
			require.Len(t, last.edits(slices.Collect(maps.Values(rows))), len(last.pages), "seed %d: a repeat rewrites only the pages",
				seed)
			for _, c := range last.pages {
				live[c.path] = true
			}
			for path, c := range rows {
				if first, claimed := answers[path]; !claimed || c.precedence < first.precedence {
					answers[path] = c
				}
			}
		}
		for path, c := range answers {
			require.Equal(t, live[path], c.live(), "seed %d: %s has a page exactly when a live document claims it", seed, path)
			require.Equal(t, c.status == http.StatusMovedPermanently, live[c.location], "seed %d: %s redirects in one hop", seed, path)
		}
	}
}
