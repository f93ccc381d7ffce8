package snapshots

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/wI2L/jsondiff"

	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
)

func (a *Archive) diff(w http.ResponseWriter, r *http.Request, id model.UUID) error {
	from, err := timestampParam(r, "from")
	if err != nil {
		return err
	}
	to, err := timestampParam(r, "to")
	if err != nil {
		return err
	}
	patch, err := a.compare(r.Context(), address{id, from}, address{id, to})
	if err != nil {
		return err
	}
	return web.JSON(w, http.StatusOK, patch)
}

func (a *Archive) compare(ctx context.Context, from, to address) (jsontext.Value, error) {
	a.diffing.Lock()
	defer a.diffing.Unlock()
	var bodies [][]byte
	for _, at := range []address{from, to} {
		body, err := a.open(ctx, at)
		if err != nil {
			return nil, err
		} else if hasMoreTokens(body, a.maxDiffTokens) {
			return nil, web.Errorf(http.StatusUnprocessableEntity, "the snapshot of %s has over %d names and values; download the two and compare them yourself", at.taken, a.maxDiffTokens)
		}
		bodies = append(bodies, body)
	}
	return patchBetween(bodies[0], bodies[1])
}

func patchBetween(from, to []byte) (jsontext.Value, error) {
	patch, err := jsondiff.CompareJSON(from, to, jsondiff.UnmarshalFunc(decodeKeepingDigits))
	if err != nil || len(patch) == 0 {
		return jsontext.Value("[]"), err
	}
	return json.Marshal(patch)
}

func decodeKeepingDigits(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}

func hasMoreTokens(text []byte, limit int) bool {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for range limit + 1 {
		if _, err := decoder.ReadToken(); err != nil {
			return false
		}
	}
	return true
}
