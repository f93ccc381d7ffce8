package fronts

import (
	"context"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/web"
	"post-publication-combiner/model/rawjson"
)

func (o *Output) putCollection(w http.ResponseWriter, r *http.Request, id string) error {
	body, err := web.Body(w, r, maxCollectionBytes)
	if err != nil {
		return err
	}
	body = withoutBOM(body)
	sent, err := checkCollection(body)
	if err != nil {
		return badRequest(err)
	}
	members := rawjson.ObjectOf(body)
	return o.edit(w, r, collectionKey(id), func(old input) ([]byte, error) {
		switch {
		case old.body == nil:
			return body, nil
		case sent.Live == nil:
			return withStoredMembers(members.Without("live"), old)
		case members.Get("draft") == nil && r.Header.Get("If-Match") == "" && hasOtherDraft(old.collection, sent.Live):
			return members.With("draft", rawjson.Array(old.collection.Draft)).Append(nil), nil
		}
		return body, nil
	})
}

// hasOtherDraft reports whether a collection has a draft that some new live trails do not publish.
func hasOtherDraft(c *collection, live []jsontext.Value) bool {
	return c.Draft != nil && digestOfTrails(c.Draft) != digestOfTrails(live)
}

// withStoredMembers lays the members that were sent over those of the stored file. A member that is null is removed.
func withStoredMembers(sent rawjson.Object, old input) ([]byte, error) {
	if old.collection.unreadable != nil {
		return nil, web.Errorf(http.StatusConflict, "send live too, since the collection's file cannot be read: %v",
			old.collection.unreadable)
	}
	replaced := make(map[string]bool, len(sent))
	for _, member := range sent {
		replaced[rawjson.Text(member.Name)] = true
	}
	var members rawjson.Object
	for _, member := range rawjson.ObjectOf(withoutBOM(old.body)) {
		if !replaced[rawjson.Text(member.Name)] {
			members = append(members, member)
		}
	}
	for _, member := range sent {
		if !rawjson.IsNull(member.Value) {
			members = append(members, member)
		}
	}
	body := members.Append(nil)
	if len(body) > maxFileBytes {
		return nil, web.Errorf(http.StatusRequestEntityTooLarge, "%v", errTooLarge)
	}
	return body, nil
}

func (o *Output) launch(w http.ResponseWriter, r *http.Request, id string) error {
	forced, err := isForced(r)
	if err != nil {
		return err
	}
	return o.endDraft(w, r, id, func(c *collection, members rawjson.Object) (rawjson.Object, error) {
		if c.launchLosesAnEdit() && !forced {
			return nil, web.Errorf(http.StatusConflict,
				"live has changed since this draft began; bring that change into the draft, and launch with ?force=true")
		}
		return members.With("live", members.Get("draft")), nil
	})
}

// isForced reads the parameter "force". A bare ?force means true.
func isForced(r *http.Request) (bool, error) {
	given := strings.ToLower(strings.TrimSpace(r.URL.Query().Get("force")))
	if given == "" {
		return r.URL.Query().Has("force"), nil
	}
	forced, err := strconv.ParseBool(given)
	if err != nil {
		return false, web.Errorf(http.StatusBadRequest, "force: %.40q is neither true nor false", given)
	}
	return forced, nil
}

func (o *Output) discard(w http.ResponseWriter, r *http.Request, id string) error {
	return o.endDraft(w, r, id, func(_ *collection, members rawjson.Object) (rawjson.Object, error) { return members, nil })
}

// draftEnding gives the members that a collection's file has once its draft has ended.
type draftEnding func(*collection, rawjson.Object) (rawjson.Object, error)

// endDraft replaces a collection's file with what end makes of it, less the draft. A collection without a draft stays as it is.
func (o *Output) endDraft(w http.ResponseWriter, r *http.Request, id string, end draftEnding) error {
	return o.edit(w, r, collectionKey(id), func(old input) ([]byte, error) {
		switch {
		case old.body == nil:
			return nil, o.mustBeDefined(r.Context(), id)
		case old.collection.unreadable != nil:
			return nil, web.Errorf(http.StatusConflict, "the collection's file cannot be read: %v", old.collection.unreadable)
		case old.collection.Draft == nil:
			return old.body, nil
		}
		members, err := end(old.collection, rawjson.ObjectOf(withoutBOM(old.body)))
		return members.Without("draft").Append(nil), err
	})
}

// mustBeDefined fails with a 404 unless the config defines a collection, which tells an empty collection from a misspelt id.
func (o *Output) mustBeDefined(ctx context.Context, id string) error {
	file, err := o.read(ctx, configKey)
	if err != nil {
		return err
	}
	var config configFile
	_ = decodeObject(file.body, "", &config) // What cannot be read defines nothing.
	for name := range config.Collections {
		clean, _ := cleanID(name)
		if clean == id {
			return nil
		}
	}
	return web.Errorf(http.StatusNotFound, "there is no collection %q", id)
}
