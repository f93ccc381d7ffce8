package fronts

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"

	"post-publication-combiner/model"
	"post-publication-combiner/outputs/search"
)

// A watch is the hash of something that a front was made from. A collision would only cause a needless pressing.
func watchStory(id model.UUID) int64 { return watch("story " + string(id)) }
func watchName(name string) int64    { return watch("name " + name) }
func watchFile(key string) int64     { return watch("file " + key) }
func watchFront(path string) int64   { return watch("front " + path) }
func watch(text string) int64        { return int64(xxhash.Sum64String(text)) }

// watchEveryFront stands for the list of the fronts that readers can see.
var watchEveryFront = watch("fronts")

// sources is what a pressing was made from.
type sources struct {
	watches map[int64]bool
	queries map[string]search.Reach
	// trails keeps each collection's file, to stand in for it while the file cannot be parsed, so that its stories stay current.
	trails map[string]collectionFile
}

func newSources() sources {
	return sources{map[int64]bool{}, map[string]search.Reach{}, map[string]collectionFile{}}
}

// sourcesChange is the difference between the stored sources and the new sources.
type sourcesChange struct {
	queries, trails string
	gained, lost    []int64
	differs         bool
	// widened is set where the pressing read something that was not being watched, and so may have missed its change.
	widened bool
	// changesBefore is what countChanges gave before the pressing read anything.
	changesBefore int64
}

func (s sources) since(old storedSources) (sourcesChange, error) {
	queries, queriesErr := json.Marshal(s.queries, json.Deterministic(true))
	trails, trailsErr := json.Marshal(s.trails, json.Deterministic(true), lenient)
	change := sourcesChange{queries: string(queries), trails: string(trails)}
	gained := maps.Clone(s.watches)
	for _, watch := range old.watches {
		delete(gained, watch)
	}
	change.gained = slices.Sorted(maps.Keys(gained))
	change.lost = slices.DeleteFunc(old.watches, func(watch int64) bool { return s.watches[watch] })
	change.widened = len(gained) > 0
	var reached map[string]search.Reach
	_ = json.Unmarshal([]byte(old.queries), &reached) // It is empty before the first pressing.
	for query, reach := range s.queries {
		change.widened = change.widened || reach > reached[query]
	}
	columnsDiffer := change.queries != old.queries || change.trails != old.trails
	change.differs = change.widened || len(change.lost) > 0 || columnsDiffer
	return change, cmp.Or(queriesErr, trailsErr)
}
