package recipes

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story"
	"post-publication-combiner/outputs/output"
)

// What becomes of content that its article no longer has. These are the values of the column fate, which is 0 for current content.
const (
	dropped   = 1 // It stays for the grace period.
	withdrawn = 2 // It goes as soon as the index no longer lists it.
)

// entry is a recipe in the index.
type entry struct {
	UID          string `json:"recipeUID"`
	Checksum     string `json:"checksum"`
	Article      string `json:"capiArticleId"`
	Sponsorships int    `json:"sponsorshipCount"`
}

// recipe is a recipe of a message, ready to be stored.
type recipe struct {
	model.Recipe
	entry string
	// v2 is the checksum of the recipe's version 2, or "" if that is the same as the recipe.
	v2           string
	contributors []string
}

// storedRecipe is a recipe as its article last had it.
type storedRecipe struct {
	uid, checksum     string
	modified, version int64
}

// update is what one message changes in the feed.
type update struct {
	story *story.Story
	// removedAt is the version of the article's last removal, which counts even if the feed has not had that message.
	removedAt int64
	recipes   []recipe
	profiles  []profile
	// stored is the recipes that the article has had until now.
	stored []storedRecipe
}

// Apply implements output.Applier.
func (f *Feed) Apply(_ context.Context, message *output.Message, _ *budget.Lease) (output.Change, error) {
	s := message.Story()
	var recipes []recipe
	for _, given := range s.Recipes() {
		checked, err := f.prepare(given)
		if err != nil {
			return nil, output.Reject(err)
		}
		recipes = append(recipes, checked)
	}
	u := &update{story: s, removedAt: message.Removed.At, recipes: recipes, profiles: profilesOf(s.Content, recipes)}
	return output.Change{
		func(tx sqldb.Querier) error {
			return tx.Send(readingRecipesBefore(message.UUID, message.Version+1, &u.stored))
		},
		func(tx sqldb.Querier) error { return f.write(tx, u) },
	}, nil
}

// withdraws reports whether the recipes that an article had before may no longer be served.
func withdraws(s *story.Story) bool {
	removed := s.Message.Deleted || s.Message.Trigger.Kind == model.TriggerWithdrawn
	return removed || s.Hold.Reason != "" || s.IsKeptBack()
}

// prepare gives a recipe its canonical form, with resized pictures. It checks the checksum too, since that becomes a file's name.
func (f *Feed) prepare(given model.Recipe) (recipe, error) {
	if err := model.CheckRecipeUID(given.UID); err != nil {
		return recipe{}, err
	}
	if model.RecipeChecksum(given.JSON) != given.Checksum {
		given.JSON = given.JSON.Clone()
		err := given.JSON.Canonicalize()
		if err != nil || model.RecipeChecksum(given.JSON) != given.Checksum {
			return recipe{}, fmt.Errorf("the recipe %.80q does not have the checksum %.80q", given.UID, given.Checksum)
		}
	}
	resized := f.resizer.apply(given.JSON)
	if !bytes.Equal(resized, given.JSON) {
		if err := resized.Canonicalize(); err != nil {
			return recipe{}, err
		}
		given = model.Recipe{UID: given.UID, Checksum: model.RecipeChecksum(resized), JSON: resized}
	}
	members := rawjson.ObjectOf(given.JSON)
	sponsors := rawjson.Elements(members.Get("sponsors"))
	text, err := json.Marshal(entry{given.UID, given.Checksum, members.Text("canonicalArticle"), len(sponsors)})
	prepared := recipe{Recipe: given, entry: string(text), v2: checksumOfV2(given.JSON)}
	for _, tag := range rawjson.Elements(members.Get("contributors")) {
		prepared.contributors = append(prepared.contributors, rawjson.Text(tag))
	}
	return prepared, err
}

// write stores a message's recipes and contributors.
func (f *Feed) write(tx sqldb.Querier, u *update) error {
	message := u.story.Message
	withdrawnBefore := u.removedAt
	if withdraws(u.story) {
		withdrawnBefore = max(u.removedAt, message.Version+1)
	}
	if withdrawnBefore != 0 {
		if err := withdraw(tx, message.UUID, withdrawnBefore); err != nil || u.removedAt > message.Version {
			return err
		}
	}
	previous := map[string]storedRecipe{}
	for _, r := range u.stored {
		if r.version >= withdrawnBefore { // The others have just been withdrawn.
			previous[r.uid] = r
		}
	}
	for _, r := range u.recipes {
		if err := f.store(tx, message, r, previous[r.UID]); err != nil {
			return err
		}
	}
	if err := storeProfiles(tx, message, u.profiles); err != nil {
		return err
	}
	if len(message.RecipeErrors) > 0 {
		first := message.RecipeErrors[0]
		return output.Report(tx, name, message.UUID,
			fmt.Sprintf("%d of its recipes cannot be used, so none is dropped from the feed; %s: %s",
				len(message.RecipeErrors), first.At, first.Error))
	} else if len(previous) == 0 {
		return nil
	}
	return dropEarlier(tx, message.UUID, message.Version)
}

func (f *Feed) store(tx sqldb.Querier, message *model.Message, r recipe, previous storedRecipe) error {
	modified := int64(model.InstantOf(message.LastModified, time.Now()))
	sameContent := previous.checksum == r.Checksum
	if sameContent {
		modified = cmp.Or(modified, previous.modified) // A reindex must not make an undated article the one modified last.
	} else if err := f.replaceContent(tx, message.UUID, r, previous); err != nil {
		return err
	}
	modified = cmp.Or(modified, message.Version)
	err := saveRecipe(tx, message, r, modified)
	if err != nil || sameContent && previous.modified == modified {
		return err
	}
	queueChange(tx, r.UID, queue.Normal)
	return nil
}

func (f *Feed) replaceContent(tx sqldb.Querier, id model.UUID, r recipe, previous storedRecipe) error {
	if previous.checksum != "" {
		if err := dropContent(tx, id, previous); err != nil {
			return err
		}
	}
	if err := saveContent(tx, id, r); err != nil {
		return err
	}
	f.markContents(tx, queue.Normal, len(r.JSON), r.Checksum, r.v2)
	return nil
}

// dropEarlier drops the recipes and contributors that an article last carried before a version.
func dropEarlier(tx sqldb.Querier, id model.UUID, version int64) error {
	var stored []storedRecipe
	if err := tx.Run(readingRecipesBefore(id, version, &stored)); err != nil {
		return err
	}
	for _, r := range stored {
		if err := deleteRecipe(tx, id, r.uid); err != nil {
			return err
		}
		if err := dropContent(tx, id, r); err != nil {
			return err
		}
		queueChange(tx, r.uid, queue.Normal)
	}
	tags, err := deleteProfilesBefore(tx, id, version)
	if err != nil {
		return err
	}
	queueContributors(tx, tags...)
	return nil
}
