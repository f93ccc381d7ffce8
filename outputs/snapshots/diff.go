package snapshots

import (
	"bytes"
	"context"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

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
			return nil, web.Errorf(http.StatusUnprocessableEntity,
				"the snapshot of %s has over %d names and values; download the two and compare them yourself", at.taken, a.maxDiffTokens)
		}
		bodies = append(bodies, body)
	}
	return patchBetween(bodies[0], bodies[1])
}

func patchBetween(from, to jsontext.Value) (jsontext.Value, error) {
	var p patch
	p.compare("", from, to)
	return json.Marshal(p, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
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
