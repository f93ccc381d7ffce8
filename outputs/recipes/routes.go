package recipes

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model/rawjson"
)

// maxIDs is more than fit into the URL that most CDNs take.
const maxIDs = 500

// cachingOf keeps an answer out of the CDN where it was asked for with a query or in another spelling, which no purge reaches.
func cachingOf(r *http.Request, whenPurged string) string {
	if r.URL.RequestURI() != r.URL.Path {
		return web.CacheUnpurged
	}
	return whenPurged
}

func (f *Feed) serveIndex(w http.ResponseWriter, r *http.Request, view int) error {
	index, err := f.wholeIndex(r.Context(), views[view].version)
	if err != nil {
		return err
	}
	defer index.release()
	return web.Large{
		ContentType: jsonType, CacheControl: cachingOf(r, indexCaching),
		Modified: index.modified, Tag: fmt.Sprint(index.edition, "-", index.modified.UnixMilli()),
		Body: index.plain[view].reader(), Gzipped: func() (io.ReadSeeker, error) { return index.gzipped(view) },
	}.Serve(w, r)
}

// indexTimeout is how long a request waits for an index that has every recipe.
const indexTimeout = 5 * time.Second

var (
	errUpgrading = web.Errorf(http.StatusServiceUnavailable, "version 2 of the stored recipes is being worked out; try again")
	errFilling   = web.Errorf(http.StatusServiceUnavailable, "the feed does not have every recipe yet; try again")
)

// wholeIndex returns an edition that has every recipe in a version, since an app drops any recipe that its index lacks.
func (f *Feed) wholeIndex(ctx context.Context, version int) (*rendered, error) {
	for start := time.Now(); ; {
		index, err := f.index.current(ctx)
		if err != nil {
			return nil, err
		}
		lacksSome := index.partial && version == 2
		if index.edition > 0 && !lacksSome {
			return index, nil
		}
		index.release()
		switch {
		case time.Since(start) > indexTimeout && index.edition == 0:
			return nil, errFilling
		case time.Since(start) > indexTimeout:
			return nil, errUpgrading
		default:
			wait.Sleep(ctx, queue.Poll)
		}
	}
}

// requestedEntries gives the entries that there are, in the order of uids and in the version that v asks for.
func (f *Feed) requestedEntries(r *http.Request, uids ...string) (entries []jsontext.Value, err error) {
	asked := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(r.URL.Query().Get("v"))), "v")
	version, known := map[string]int{"": 0, "2": 2, "3": 3}[asked]
	if !known {
		return nil, web.Errorf(http.StatusBadRequest, "v: %.40q is not 2 or 3", asked)
	}
	found, err := entriesOf(r.Context(), f.env.DB, uids...)
	slices.SortFunc(found, func(a, b storedEntry) int { return slices.Index(uids, a.uid) - slices.Index(uids, b.uid) })
	for _, entry := range found {
		if version == 2 && !entry.v2.Valid {
			return nil, errUpgrading
		}
		entries = append(entries, appendEntry(nil, entry.json, entry.v2.V, version))
	}
	return entries, err
}

func (f *Feed) serveContent(w http.ResponseWriter, r *http.Request) error {
	checksum := web.Param(r, "checksum")
	content, err := f.publicContent(r.Context(), checksum)
	if err != nil {
		return err
	}
	resource := web.Resource{ContentType: jsonType, CacheControl: cachingOf(r, contentCaching)}
	gzipped := web.AcceptsGzip(r)
	key := fmt.Sprint(checksum, resource.CacheControl, gzipped)
	answer, err := f.answers.Get(r.Context(), key, func(ctx context.Context, earlier *web.Encoded) (*web.Encoded, error) {
		if earlier != nil { // Content never changes.
			return earlier, nil
		}
		return f.encodeContent(ctx, checksum, content.size, resource, gzipped)
	})
	if err != nil {
		return err
	}
	return f.env.Outflow.Serve(w, r, answer)
}

func (f *Feed) encodeContent(ctx context.Context, checksum string, size int64, as web.Resource, gzipped bool) (_ *web.Encoded, err error) {
	const copies = 4 // The database's, the driver's, version 2, and the compressed one.
	memory := f.env.Budget.Lease(budget.Request)
	defer memory.Release()
	if err := memory.Grow(ctx, copies*size); err != nil {
		return nil, err
	}
	as.Body, _, err = contentOf(f.env.DB.Read(ctx), checksum)
	if as.Body == nil {
		return nil, cmp.Or(err, errNoContent)
	}
	return as.Encode(gzipped), nil
}

func (f *Feed) redirect(w http.ResponseWriter, r *http.Request) error {
	found, err := f.requestedEntries(r, web.Param(r, "*"))
	if err != nil {
		return err
	} else if len(found) == 0 {
		return web.Errorf(http.StatusNotFound, "no recipe has this recipeUID")
	}
	checksum := rawjson.ObjectOf(found[0]).Text("checksum")
	header := w.Header()
	header.Set("Location", "/"+contentPrefix+checksum)
	header.Set("Cache-Control", web.CacheUnpurged)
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
	results, err := f.requestedEntries(r, uids...)
	if err != nil {
		return err
	}
	body, err := json.Marshal(lookUpAnswer{"ok", len(uids), len(results), results})
	if err != nil {
		return err
	}
	return web.Resource{ContentType: jsonType, CacheControl: web.CacheUnpurged, Body: body}.Serve(w, r)
}

// requestedIDs returns the recipeUIDs in the parameter "ids", in order and without repeats.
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
