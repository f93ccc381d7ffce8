package recipes

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
)

// contributorKind is a contributor whose profile may have to change with the next edition. The key is the tag's id.
const contributorKind queue.Kind = "recipe-contributor"

// maxProfileBytes keeps one article from making the file large for every app.
const maxProfileBytes = 32 << 10

// profile is what an article's tag says of a contributor, as a JSON object.
type profile struct{ tag, json string }

// profilesOf describes the recipes' contributors that are among the article's tags, sorted by id.
func profilesOf(content *model.Document, recipes []recipe) (profiles []profile) {
	named := map[string]bool{}
	for _, r := range recipes {
		for _, tag := range r.contributors {
			named[tag] = true
		}
	}
	if len(named) == 0 {
		return nil
	}
	for _, value := range rawjson.Elements(content.Get("tags")) {
		tag := rawjson.ObjectOf(value)
		id := tag.Text("id")
		if !named[id] || id == "" || len(id) > model.MaxNameBytes {
			continue
		}
		delete(named, id)
		profiles = append(profiles, profile{id, describe(tag)})
	}
	slices.SortFunc(profiles, func(a, b profile) int { return strings.Compare(a.tag, b.tag) })
	return profiles
}

func describe(tag rawjson.Object) string {
	var kept rawjson.Object
	room := maxProfileBytes
	for _, name := range [...]string{"webTitle", "webUrl", "apiUrl", "bio", "bylineImageUrl", "bylineLargeImageUrl"} {
		text := tag.Text(name)
		if text != "" && len(text) <= room {
			kept = kept.With(name, rawjson.AppendString(nil, text))
			room -= len(text)
		}
	}
	return string(kept.Append(nil))
}

func storeProfiles(tx sqldb.Querier, message *model.Message, profiles []profile) error {
	modified := cmp.Or(int64(model.InstantOf(message.LastModified, time.Now())), message.Version)
	for _, p := range profiles {
		if err := saveProfile(tx, message, p, modified); err != nil {
			return err
		}
		queueContributors(tx, p.tag)
	}
	return nil
}

func queueContributors(tx sqldb.Querier, tags ...string) {
	for _, tag := range tags {
		tx.Defer(queue.Add(queue.Job{Kind: contributorKind, Key: tag, Distinct: true})...)
	}
}

// updateContributors applies the queued changes of contributors. It runs within an edition, so a contributor leaves with their last recipe.
func (f *Feed) updateContributors(tx sqldb.Querier, priority queue.Priority) error {
	differs := false
	for more := true; more; {
		tags, err := f.env.Queue.Take(tx, contributorKind, changeBatch)
		if err != nil {
			return err
		}
		more = len(tags) == changeBatch
		slices.Sort(tags)
		for _, tag := range slices.Compact(tags) {
			changed, err := updateContributor(tx, tag)
			if err != nil {
				return err
			}
			differs = differs || changed
		}
	}
	if differs {
		f.lists.Mark(tx, contributorsKey, priority, 0)
	}
	return nil
}

func renderContributors(q sqldb.Querier) ([]byte, error) {
	profiles, err := allContributors(q)
	file := make(rawjson.Object, len(profiles))
	for i, p := range profiles {
		file[i] = rawjson.Member{Name: rawjson.AppendString(nil, p.tag), Value: jsontext.Value(p.json)}
	}
	return file.Append(nil), err
}

func (f *Feed) serveContributors(w http.ResponseWriter, r *http.Request) error {
	body, err := renderContributors(f.env.DB.Read(r.Context()))
	if err != nil {
		return err
	}
	return web.Resource{ContentType: jsonType, CacheControl: cachingOf(r, indexCaching), Body: body}.Serve(w, r)
}
