package search

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
)

const (
	defaultPageSize, maxPageSize = 10, 200
	// maxResults is how deep the pages go, since a page costs all that come before it.
	maxResults = 100_000
	// Results are never purged, since the URLs that a change affects cannot be listed. So they are cached only briefly,
	// or they would outlive a removal.
	cacheControl = "public, max-age=1"
	dateLayout   = "2006-01-02T15:04:05.000Z"
)

// request is a query and one page of it.
type request struct {
	Query
	page, size int
	// uncounted saves finding the total.
	uncounted bool
}

func parseRequest(values url.Values, names naming) (request, error) {
	query, queryErr := parseQuery(values, Relevance, names)
	size, sizeErr := number(values, "page-size", defaultPageSize, maxPageSize)
	page, pageErr := number(values, "page", 1, maxResults/max(size, 1))
	return request{Query: query, page: page, size: size}, cmp.Or(queryErr, sizeErr, pageErr)
}

func number(values url.Values, name string, byDefault, most int) (int, error) {
	if !values.Has(name) {
		return byDefault, nil
	}
	n, err := strconv.Atoi(strings.TrimSpace(values.Get(name)))
	if err != nil || n < 1 || n > most {
		return 0, fmt.Errorf("%s: %.40q is not a whole number from 1 to %d", name, values.Get(name), most)
	}
	return n, nil
}

// pages counts the pages that can be asked for.
func (r request) pages(total int) int { return min((total+r.size-1)/r.size, maxResults/r.size) }

type jsonResult struct {
	UUID          model.UUID `json:"uuid"`
	Type          string     `json:"type"`
	Title         string     `json:"title"`
	BasePath      string     `json:"basePath"`
	PublishedDate *string    `json:"publishedDate"`
	Excerpt       string     `json:"excerpt,omitempty"`
	Sponsor       string     `json:"sponsor,omitempty"`
	Part          *jsonPart  `json:"part,omitzero"`
	Withdrawn     bool       `json:"withdrawn,omitzero"`
	LacksWords    bool       `json:"lacksWords,omitzero"`
}

type jsonPart struct {
	Title    string `json:"title"`
	BasePath string `json:"basePath"`
}

func (r result) json() jsonResult {
	encoded := jsonResult{
		UUID: r.UUID, Type: r.Type, Title: r.Title, BasePath: r.path(), Excerpt: r.Excerpt.String(), Sponsor: r.Sponsor,
		Withdrawn: r.WithdrawalNotice, LacksWords: r.LacksWords,
	}
	if !r.Published.IsZero() {
		encoded.PublishedDate = new(r.Published.UTC().Format(dateLayout))
	}
	if r.Part.Slug != "" && !r.sharesPath {
		encoded.Part = &jsonPart{r.Part.Title, path.Join(r.BasePath, r.Part.Slug)}
	}
	return encoded
}

func (x *Index) serveJSON(w http.ResponseWriter, r *http.Request) error {
	values := ParseValues(r.URL.RawQuery)
	asked, err := parseRequest(values, byIDs)
	unmet := CheckParameters(values)
	if err := cmp.Or(unmet.Refused, unmet.unknownError(), err); err != nil {
		return web.Errorf(http.StatusBadRequest, "%v", err)
	}
	found, err := x.search(r.Context(), asked)
	if err != nil {
		return err
	}
	results := make([]jsonResult, len(found.results))
	for i, story := range found.results {
		results[i] = story.json()
	}
	body, err := json.Marshal(struct {
		Total   int          `json:"total"`
		Page    int          `json:"page"`
		Pages   int          `json:"pages"`
		Results []jsonResult `json:"results"`
	}{found.total, asked.page, asked.pages(found.total), results})
	if err != nil {
		return err
	}
	return web.Resource{ContentType: "application/json", CacheControl: cacheControl, Body: body}.Serve(w, r)
}
