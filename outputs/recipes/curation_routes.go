package recipes

import (
	"bytes"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/web"
)

const maxCurationBytes = 1 << 20

var (
	curationName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)
	// reservedRegions are folders of the feed that hold something else.
	reservedRegions = []string{"api", "content"}
)

func (f *Feed) routeCuration(routes web.Routes) {
	const stored = "/admin/recipes/curation/{region}/{variant}/{date}"
	for _, file := range curationFiles {
		serve := func(w http.ResponseWriter, r *http.Request) error { return f.serveCuration(w, r, file) }
		routes(http.MethodGet, "/recipes/{region}/{variant}/"+string(file), serve)
		routes(http.MethodGet, "/recipes/{region}/{variant}/{date}/"+string(file), serve)
	}
	routes(http.MethodGet, "/admin/recipes/curation", f.listCurations)
	routes(http.MethodGet, stored, f.getCuration)
	routes(http.MethodPut, stored, f.putCuration)
	routes(http.MethodDelete, stored, f.removeCuration)
}

func requestedCuration(r *http.Request) (curationID, error) {
	region, variant, day := strings.ToLower(web.Param(r, "region")), strings.ToLower(web.Param(r, "variant")), web.Param(r, "date")
	if !curationName.MatchString(region) || !curationName.MatchString(variant) || slices.Contains(reservedRegions, region) {
		return curationID{}, web.Errorf(http.StatusBadRequest,
			"a region and a variant are each up to 64 letters, digits, hyphens and underscores, and no region is api or content")
	}
	if _, err := time.Parse(time.DateOnly, day); err != nil && day != "" {
		return curationID{}, web.Errorf(http.StatusBadRequest, "%.40q is not a date, such as 2026-03-01", day)
	}
	return curationID{region + "/" + variant, day}, nil
}

var errNoCuration = web.Errorf(http.StatusNotFound, "there is no curation for this region, variant and date")

// serveCuration serves a curation at its canonical address, which is the address that is purged, and redirects other spellings there.
func (f *Feed) serveCuration(w http.ResponseWriter, r *http.Request, file curationFile) error {
	id, err := requestedCuration(r)
	if err != nil {
		return errNoCuration
	} else if r.URL.Path != "/"+id.keyOf(file) {
		http.Redirect(w, r, "/"+id.keyOf(file), http.StatusMovedPermanently) //nolint:gosec // The key is made of checked names.
		return nil
	}
	body, err := f.renderCuration(f.env.DB.Read(r.Context()), id, file, anyEdition)
	if err != nil {
		return err
	} else if body == nil {
		return errNoCuration
	}
	return web.Resource{ContentType: jsonType, CacheControl: cachingOf(r, curationCaching), Body: body}.Serve(w, r)
}

// curationListing is a stored curation, with the recipes that are left out of it.
type curationListing struct {
	Region  string   `json:"region"`
	Variant string   `json:"variant"`
	Date    string   `json:"date"`
	Missing []string `json:"missing"`
}

// listedDays is how far back the list goes, unless from says otherwise.
const listedDays = 7

func (f *Feed) listCurations(w http.ResponseWriter, r *http.Request) error {
	from := f.now().UTC().AddDate(0, 0, -listedDays).Format(time.DateOnly)
	if r.URL.Query().Has("from") {
		from = r.URL.Query().Get("from")
	}
	if _, err := time.Parse(time.DateOnly, from); err != nil {
		return web.Errorf(http.StatusBadRequest, "from: %.40q is not a date, such as 2026-03-01", from)
	}
	q := f.env.DB.Read(r.Context())
	ids, err := curationsSince(q, from)
	if err != nil {
		return err
	}
	listings := make([]curationListing, len(ids))
	for i, id := range ids {
		missing, err := missingPicks(q, id)
		if err != nil {
			return err
		}
		region, variant, _ := strings.Cut(id.front, "/")
		listings[i] = curationListing{region, variant, id.day, missing}
	}
	return web.JSON(w, http.StatusOK, struct {
		Curations []curationListing `json:"curations"`
	}{listings})
}

func (f *Feed) getCuration(w http.ResponseWriter, r *http.Request) error {
	id, err := requestedCuration(r)
	if err != nil {
		return err
	}
	_, stored, err := latestCuration(f.env.DB.Read(r.Context()), id.front, id.day, id.day)
	if err != nil {
		return err
	} else if stored == nil {
		return errNoCuration
	}
	w.Header().Set("Content-Type", jsonType)
	w.Header().Set("ETag", web.ETagOf(stored))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(stored))
	return nil
}

func (f *Feed) putCuration(w http.ResponseWriter, r *http.Request) error {
	id, err := requestedCuration(r)
	if err != nil {
		return err
	}
	body, err := web.Body(w, r, maxCurationBytes)
	if err != nil {
		return err
	}
	value := jsontext.Value(bytes.TrimPrefix(body, []byte("\uFEFF")))
	if err := value.Compact(jsontext.AllowDuplicateNames(false), jsontext.AllowInvalidUTF8(false)); err != nil {
		return web.Errorf(http.StatusBadRequest, "the body is not JSON: %v", err)
	}
	picks, err := containers(value).picks()
	if err != nil {
		return web.Errorf(http.StatusBadRequest, "%v", err)
	}
	if err := f.saveCuration(r, id, containers(value), picks); err != nil {
		return err
	}
	w.Header().Set("ETag", web.ETagOf(value))
	return web.NoContent(w, nil)
}

func (f *Feed) removeCuration(w http.ResponseWriter, r *http.Request) error {
	id, err := requestedCuration(r)
	if err != nil {
		return err
	}
	return web.NoContent(w, f.saveCuration(r, id, nil, nil))
}
