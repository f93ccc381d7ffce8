package recipes

import (
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/web"
)

// maxIDs is more than fit into the URL that most CDNs take.
const maxIDs = 500

func (f *Feed) serveIndex(w http.ResponseWriter, r *http.Request) error {
	index, err := f.index.current(r.Context())
	if err == nil && index.edition == 0 { // Only an edition has a Last-Modified.
		if _, err := f.updateIndex(r.Context()); err != nil {
			return err
		}
		index, err = f.index.current(r.Context())
	}
	if err != nil {
		return err
	}
	return index.Serve(w, r)
}

func (f *Feed) serveContent(w http.ResponseWriter, r *http.Request) error {
	body, hidden, err := contentOf(f.env.DB.Read(r.Context()), web.Param(r, "checksum"))
	if err != nil {
		return err
	} else if body == nil || hidden {
		return web.Errorf(http.StatusNotFound, "no recipe has this checksum; /%s lists the current ones", indexKey)
	}
	return web.Resource{ContentType: "application/json", CacheControl: contentCaching, Body: body}.Serve(w, r)
}

func (f *Feed) redirect(w http.ResponseWriter, r *http.Request) error {
	found, err := entriesOf(r.Context(), f.env.DB, web.Param(r, "*"))
	if err != nil {
		return err
	} else if len(found) == 0 {
		return web.Errorf(http.StatusNotFound, "no recipe has this recipeUID")
	}
	checksum := found[0].checksum
	header := w.Header()
	header.Set("Location", "/"+contentPrefix+checksum)
	header.Set("Cache-Control", lookUpCaching)
	header.Set("ETag", `"`+checksum+`"`)
	header.Set("Content-Length", "0")
	w.WriteHeader(http.StatusFound)
	return nil
}

type lookUpAnswer struct {
	Status    string           `json:"status"`
	Requested int              `json:"requested"`
	Resolved  int              `json:"resolved"`
	Results   []jsontext.Value `json:"results"`
}

func (f *Feed) lookUp(w http.ResponseWriter, r *http.Request) error {
	uids, err := requestedIDs(r)
	if err != nil {
		return err
	}
	found, err := entriesOf(r.Context(), f.env.DB, uids...)
	if err != nil {
		return err
	}
	slices.SortFunc(found, func(a, b storedEntry) int { return slices.Index(uids, a.uid) - slices.Index(uids, b.uid) })
	var results []jsontext.Value
	for _, entry := range found {
		results = append(results, jsontext.Value(entry.json))
	}
	body, err := json.Marshal(lookUpAnswer{"ok", len(uids), len(results), results})
	if err != nil {
		return err
	}
	return web.Resource{ContentType: "application/json", CacheControl: lookUpCaching, Body: body}.Serve(w, r)
}

// requestedIDs keeps their order, and drops repeats.
func requestedIDs(r *http.Request) (uids []string, err error) {
	given := strings.FieldsFunc(strings.Join(r.URL.Query()["ids"], ","), func(c rune) bool { return c == ',' })
	if len(given) > maxIDs {
		return nil, web.Errorf(http.StatusBadRequest, "ids has more than %d entries", maxIDs)
	}
	for _, uid := range given {
		uid = strings.TrimSpace(uid)
		if uid != "" && !slices.Contains(uids, uid) {
			uids = append(uids, uid)
		}
	}
	if uids == nil {
		return nil, web.Errorf(http.StatusBadRequest, "ids is missing: give recipeUIDs, separated by commas")
	}
	return uids, nil
}
