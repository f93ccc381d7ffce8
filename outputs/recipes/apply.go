package recipes

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"post-publication-combiner/internal/output"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

// fate is what becomes of content that its article no longer has. It is stored, and 0 for current content.
type fate int

const (
	dropped   fate = 1 // It stays for the grace period.
	withdrawn fate = 2 // It goes as soon as the index no longer lists it.
)

// entry is a recipe in the index.
type entry struct {
	UID          string `json:"recipeUID"`
	Checksum     string `json:"checksum"`
	Article      string `json:"capiArticleId"`
	Sponsorships int64  `json:"sponsorshipCount"`
}

// recipe is one of a message's, ready to be stored.
type recipe struct {
	model.Recipe
	entry string
}

// claim is a recipe as its article last had it.
type claim struct {
	uid, checksum     string
	modified, version int64
}

// Apply implements output.Applier.
func (f *Feed) Apply(_ context.Context, message *model.Message) (output.Change, error) {
	var recipes []recipe
	if !message.Deleted {
		for _, given := range message.Recipes {
			checked, err := check(given)
			if err != nil {
				return nil, output.Reject(err)
			}
			recipes = append(recipes, checked)
		}
	}
	return func(q sqldb.Querier) error { return f.update(q, message, recipes) }, nil
}

// ApplyLate implements output.LateApplier: what was public before a takedown goes, whichever message came first.
func (*Feed) ApplyLate(q sqldb.Querier, message *model.Message) error {
	if !withdraws(message) {
		return nil
	}
	return withdraw(q, message)
}

func withdraws(message *model.Message) bool {
	return message.Deleted || message.Trigger.Kind == model.TriggerWithdrawn
}

// check gives a recipe its canonical form. It does not take the topic's word for the checksum, which becomes a file's name.
func check(given model.Recipe) (recipe, error) {
	if err := model.CheckRecipeUID(given.UID); err != nil {
		return recipe{}, err
	}
	if model.RecipeChecksum(given.JSON) != given.Checksum {
		given.JSON = given.JSON.Clone()
		if err := given.JSON.Canonicalize(); err != nil || model.RecipeChecksum(given.JSON) != given.Checksum {
			return recipe{}, fmt.Errorf("the recipe %.80q does not have the checksum %.80q", given.UID, given.Checksum)
		}
	}
	members := gjson.GetManyBytes(given.JSON, "canonicalArticle", "sponsors.#")
	text, err := json.Marshal(entry{given.UID, given.Checksum, members[0].String(), members[1].Int()})
	return recipe{given, string(text)}, err
}

func (f *Feed) update(q sqldb.Querier, message *model.Message, recipes []recipe) error {
	// A takedown counts from the moment it is made, since its message may be far behind this one.
	takenDown, err := q.Row(`SELECT 1 FROM documents WHERE uuid = $1 AND takedown <> 0`, string(message.UUID)).Scan(new(int))
	if err == nil && (takenDown || withdraws(message)) {
		err = withdraw(q, message)
	}
	if err != nil || takenDown {
		return err
	}
	claims, err := claimsBefore(q, message)
	if err != nil {
		return err
	}
	previous := map[string]claim{}
	for _, c := range claims {
		previous[c.uid] = c
	}
	for _, r := range recipes {
		if err := f.claim(q, message, r, previous[r.UID]); err != nil {
			return err
		}
	}
	if problems := message.RecipeErrors; len(problems) > 0 {
		return output.Report(q, name, message.UUID, fmt.Sprintf("%d of its recipes cannot be used, so none is dropped from the feed; %s: %s",
			len(problems), problems[0].At, problems[0].Error))
	} else if len(claims) == 0 {
		return nil
	}
	return dropEarlier(q, message)
}

// claimsBefore lists the article's recipes that neither this message nor a later one has carried.
func claimsBefore(q sqldb.Querier, message *model.Message) ([]claim, error) {
	return sqldb.All(q, func(c *claim) []any { return []any{&c.uid, &c.checksum, &c.modified, &c.version} },
		`SELECT uid, checksum, modified, version FROM recipe_claims WHERE uuid = $1 AND version < $2 ORDER BY uid`, string(message.UUID), message.Version)
}

func (f *Feed) claim(q sqldb.Querier, message *model.Message, r recipe, previous claim) error {
	modified := int64(model.InstantOf(message.LastModified, time.Now()))
	if previous.checksum == r.Checksum {
		modified = cmp.Or(modified, previous.modified) // A reindex must not make an undated article the one modified last.
	} else if err := f.replaceContent(q, message.UUID, r, previous); err != nil {
		return err
	}
	modified = cmp.Or(modified, message.Version)
	_, err := q.Exec(`INSERT INTO recipe_claims (uid, uuid, checksum, entry, modified, version) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (uid, uuid) DO UPDATE SET checksum = $3, entry = $4, modified = $5, version = $6`,
		r.UID, string(message.UUID), r.Checksum, r.entry, modified, message.Version)
	if err != nil || previous.checksum == r.Checksum && previous.modified == modified {
		return err
	}
	return noteChange(q, r.UID)
}

func (f *Feed) replaceContent(q sqldb.Querier, id model.UUID, r recipe, previous claim) error {
	if previous.checksum != "" {
		if err := dropContent(q, id, previous); err != nil {
			return err
		}
	}
	_, err := q.Exec(`INSERT INTO recipe_contents (checksum, uid, uuid, body) VALUES ($1, $2, $3, $4)
		ON CONFLICT (checksum) DO UPDATE SET uuid = $3, fate = 0, unlisted = 0, expires = 0`, r.Checksum, r.UID, string(id), []byte(r.JSON))
	if err != nil {
		return err
	}
	return f.markContent(q, r.Checksum, len(r.JSON))
}

func dropContent(q sqldb.Querier, id model.UUID, c claim) error {
	_, err := q.Exec(`UPDATE recipe_contents SET uuid = $2, fate = $3, version = $4 WHERE checksum = $1`, c.checksum, string(id), int(dropped), c.version)
	return err
}

func dropEarlier(q sqldb.Querier, message *model.Message) error {
	claims, err := claimsBefore(q, message)
	if err != nil {
		return err
	}
	for _, c := range claims {
		if _, err := q.Exec(`DELETE FROM recipe_claims WHERE uid = $1 AND uuid = $2`, c.uid, string(message.UUID)); err != nil {
			return err
		}
		if err := dropContent(q, message.UUID, c); err != nil {
			return err
		}
		if err := noteChange(q, c.uid); err != nil {
			return err
		}
	}
	return nil
}

// withdraw ends every version that the article had before a message. Doing it again changes nothing.
func withdraw(q sqldb.Querier, message *model.Message) error {
	if err := dropEarlier(q, message); err != nil {
		return err
	}
	_, err := q.Exec(`UPDATE recipe_contents SET fate = $3, expires = 0 WHERE uuid = $1 AND fate > 0 AND fate <> $3 AND version < $2`,
		string(message.UUID), message.Version, int(withdrawn))
	return err
}

func noteChange(q sqldb.Querier, uid string) error {
	_, err := q.Exec(`INSERT INTO recipe_changes (uid) VALUES ($1)`, uid)
	return err
}
