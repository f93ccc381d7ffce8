package fronts

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/web"
	"post-publication-combiner/model/rawjson"
)

func (o *Output) putConfig(w http.ResponseWriter, r *http.Request) error {
	body, err := web.Body(w, r, maxConfigBytes)
	if err != nil {
		return err
	}
	if _, err := frontRows(body); err != nil {
		return badRequest(err)
	}
	return o.edit(w, r, configKey, func(input) ([]byte, error) { return withoutBOM(body), nil })
}

// maxPatchDepth bounds the work on a patch, each level of which is split again.
const maxPatchDepth = 32

// patchConfig applies a JSON Merge Patch, so that one front can change without the others being sent.
func (o *Output) patchConfig(w http.ResponseWriter, r *http.Request) error {
	patch, err := web.Body(w, r, maxConfigBytes)
	if err != nil {
		return err
	}
	patch = withoutBOM(patch)
	if err := decodeObject(patch, "", new(configFile)); err != nil {
		return badRequest(err)
	}
	if rawjson.NestedDeeperThan(patch, maxPatchDepth) {
		return web.Errorf(http.StatusBadRequest, "the patch is nested more than %d deep", maxPatchDepth)
	}
	return o.edit(w, r, configKey, func(old input) ([]byte, error) {
		stored, err := o.configToPatch(r, old.body)
		if err != nil {
			return nil, err
		}
		body := mergePatch(stored, patch, 0)
		if len(body) > maxConfigBytes {
			return nil, web.Errorf(http.StatusRequestEntityTooLarge, "the config would be larger than %d bytes", maxConfigBytes)
		}
		if _, err := frontRows(body); err != nil {
			return nil, badRequest(err)
		}
		return body, nil
	})
}

// configToPatch returns the stored config. It refuses a file that is gone or broken, since a patch of nothing would
// remove the fronts that are in use.
func (o *Output) configToPatch(r *http.Request, body []byte) (jsontext.Value, error) {
	if body != nil {
		if err := decodeObject(body, "", new(configFile)); err != nil {
			return nil, web.Errorf(http.StatusConflict, "PUT a whole config, since the stored one cannot be read: %v", err)
		}
		return withoutBOM(body), nil
	}
	fronts, err := listFronts(o.db.Read(r.Context()))
	if len(fronts) > 0 {
		return nil, web.Errorf(http.StatusConflict, "PUT a whole config, since the file of the fronts that are in use is gone")
	}
	return jsontext.Value(`{"fronts":{},"collections":{}}`), err
}

// idDepth is the depth of the objects whose members' names are the paths of fronts and the ids of collections.
const idDepth = 1

// mergePatch follows RFC 7396, but knows a front or a collection by any spelling of its id. It keeps the order of members.
func mergePatch(target, patch jsontext.Value, depth int) jsontext.Value {
	if patch.Kind() != '{' {
		return patch
	}
	nameOf := func(member rawjson.Member) string {
		name := rawjson.Text(member.Name)
		if depth != idDepth {
			return name
		}
		id, _ := cleanID(name) // The merged config is refused for a bad id.
		return cmp.Or(id, name)
	}
	members := rawjson.ObjectOf(target)
	places := make(map[string]int, len(members))
	for i, member := range members {
		places[nameOf(member)] = i
	}
	for _, change := range rawjson.ObjectOf(patch) {
		place, exists := places[nameOf(change)]
		if !exists {
			place = len(members)
			members = append(members, rawjson.Member{Name: change.Name})
		}
		if rawjson.IsNull(change.Value) {
			members[place].Value = nil
		} else {
			members[place].Value = mergePatch(members[place].Value, change.Value, depth+1)
		}
	}
	return slices.DeleteFunc(members, func(member rawjson.Member) bool { return member.Value == nil }).Append(nil)
}
