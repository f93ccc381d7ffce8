package fronts

import (
	"context"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
)

// collectionState is what the service knows of a collection beyond its file. It must be read before the file, so that a state made from an
// older file cannot replace one made from a newer file.
type collectionState struct {
	revision int64
	// stories has the story that each trail's name first meant, for as long as some trail has that name.
	stories map[string]model.UUID
	// draftBase is the digest of the live trails as the draft began, and 0 where there is no draft.
	draftBase int64
}

// collection is a collection's file with its trails decoded, and its state.
type collection struct {
	id string
	collectionFile
	collectionState
	live, draft, treats trailList
	// missing is set where there is no file. unreadable is why the file cannot be fetched or parsed.
	missing    bool
	unreadable error
}

// parseCollection takes a nil body where there is no file.
func parseCollection(id string, state collectionState, body []byte) *collection {
	c := &collection{id: id, collectionState: state, missing: body == nil}
	var file collectionFile
	if body != nil {
		c.unreadable = decodeObject(body, "", &file)
	}
	if c.unreadable == nil {
		c.use(file)
	}
	return c
}

func (c *collection) use(file collectionFile) {
	c.collectionFile = file
	c.live, c.draft, c.treats = asCards.decode(file.Live), asCards.decode(file.Draft), asTreats.decode(file.Treats)
}

// trails gives the list that a stage shows, and its member's name.
func (c *collection) trails(s stage) (member string, trails trailList) {
	if s == draft && c.Draft != nil {
		return "draft", c.draft
	}
	return "live", c.live
}

func (c *collection) storyNames() []string {
	return slices.Concat(c.live.storyNames(), c.draft.storyNames(), c.treats.storyNames())
}

// launchLosesAnEdit reports whether the live trails have changed since the draft began, and differ from the draft's trails.
func (c *collection) launchLosesAnEdit() bool {
	return c.Draft != nil && digestOfTrails(c.Live) != c.draftBase && digestOfTrails(c.Live) != digestOfTrails(c.Draft)
}

// digestOfTrails hashes a list of trails, ignoring white space and the order of members. It is never 0.
func digestOfTrails(trails []jsontext.Value) int64 {
	list := rawjson.Array(trails)
	_ = list.Canonicalize(lenient) // The trails have been parsed already.
	return int64(model.DigestOf(list)) | 1
}

// track brings the states of some collections up to date with their files, and loads the stories of their trails. It reports false if
// another replica or request has stored a different state meanwhile. A missing or unreadable file changes nothing.
func (r *resolver) track(ctx context.Context, collections ...*collection) (stored bool, err error) {
	var names []string
	var ids []model.UUID
	for _, c := range collections {
		for _, name := range c.storyNames() {
			if c.stories[name] == "" {
				names = append(names, name)
			} else {
				ids = append(ids, c.stories[name])
			}
		}
	}
	if err := r.resolve(ctx, names, ids...); err != nil {
		return false, err
	}
	var changed []*collection
	for _, c := range collections {
		if !c.missing && c.unreadable == nil && r.updateState(c) {
			changed = append(changed, c)
		}
	}
	if changed == nil {
		return true, nil
	}
	err = r.db.Write(ctx, func(tx sqldb.Querier) error {
		stored = true
		for _, c := range changed {
			stories, _ := json.Marshal(c.stories, json.Deterministic(true), lenient) // Strings cannot fail.
			saved, err := saveCollectionState(tx, c.id, c.revision, string(stories), c.draftBase)
			if err != nil {
				return err
			}
			stored = stored && saved
		}
		return nil
	})
	return stored, err
}

// updateState ties each name to its story once that is published, and notes where a draft has begun or ended.
func (r *resolver) updateState(c *collection) (changed bool) {
	before := c.collectionState
	c.stories = map[string]model.UUID{}
	for _, name := range c.storyNames() {
		_, isUUID := model.ParseUUID(name)
		if before.stories[name] != "" {
			c.stories[name] = before.stories[name]
		} else if story := r.storyNamed(name); story.Absence == "" && !isUUID {
			c.stories[name] = story.UUID
		}
	}
	if c.Draft == nil {
		c.draftBase = 0
	} else if c.draftBase == 0 {
		c.draftBase = digestOfTrails(c.Live)
	}
	return c.draftBase != before.draftBase || !maps.Equal(c.stories, before.stories)
}
