package recipes

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/web"
)

// maxIDs is more than fit into the URL that most CDNs take.
const maxIDs = 500

func (f *Feed) serveIndex(w http.ResponseWriter, r *http.Request) error {
	index, err := f.index.current(r.Context())
	if err == nil && index.edition == 0 { // Only an edition has a Last-Modified.
		if _, err = f.edit(r.Context()); err == nil {
			index, err = f.index.current(r.Context())
		}
	}
	if err != nil {
		return err
	}
	return index.Serve(w, r)
}

func (f *Feed) serveContent(w http.ResponseWriter, r *http.Request) error {
	content := web.Resource{ContentType: "application/json", CacheControl: contentCaching}
	found, err := f.env.DB.Read(r.Context()).Row(`SELECT body FROM recipe_contents WHERE checksum = $1 AND NOT (fate = $2 AND unlisted > 0)`,
		web.Param(r, "checksum"), int(withdrawn)).Scan(&content.Body)
	if err != nil {
		return err
	} else if !found {
		return web.Errorf(http.StatusNotFound, "no recipe has this checksum; /%s lists the current ones", indexKey)
	}
	return content.Serve(w, r)
}

func (f *Feed) redirect(w http.ResponseWriter, r *http.Request) error {
	var checksum string
	found, err := f.env.DB.Read(r.Context()).Row(`SELECT checksum FROM recipe_entries WHERE uid = $1`, web.Param(r, "*")).Scan(&checksum)
	if err != nil {
		return err
	} else if !found {
		return web.Errorf(http.StatusNotFound, "no recipe has this recipeUID")
	}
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
	results, err := f.entries(r.Context(), uids)
	if err != nil {
		return err
	}
	body, err := json.Marshal(lookUpAnswer{"ok", len(uids), len(results), results})
	if err != nil {
		return err
	}
	return web.Resource{ContentType: "application/json", CacheControl: lookUpCaching, Body: body}.Serve(w, r)
}

// entries keeps the order of uids, and reads in one statement, so that all are of one edition.
func (f *Feed) entries(ctx context.Context, uids []string) (entries []jsontext.Value, err error) {
	type row struct{ uid, entry string }
	oneOf, list := sqldb.OneOf(f.env.DB, 1, uids)
	rows, err := sqldb.All(f.env.DB.Read(ctx), func(r *row) []any { return []any{&r.uid, &r.entry} }, `SELECT uid, entry FROM recipe_entries WHERE uid `+oneOf, list)
	for _, uid := range uids {
		if i := slices.IndexFunc(rows, func(r row) bool { return r.uid == uid }); i >= 0 {
			entries = append(entries, jsontext.Value(rows[i].entry))
		}
	}
	return entries, err
}

// requestedIDs keeps their order, and drops repeats.
func requestedIDs(r *http.Request) (uids []string, err error) {
	given := 0
	for uid := range strings.SplitSeq(strings.Join(r.URL.Query()["ids"], ","), ",") {
		if uid = strings.TrimSpace(uid); uid == "" {
			continue
		}
		if given++; given > maxIDs {
			return nil, web.Errorf(http.StatusBadRequest, "ids has more than %d entries", maxIDs)
		} else if !slices.Contains(uids, uid) {
			uids = append(uids, uid)
		}
	}
	if given == 0 {
		return nil, web.Errorf(http.StatusBadRequest, "ids is missing: give recipeUIDs, separated by commas")
	}
	return uids, nil
}
