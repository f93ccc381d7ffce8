package search

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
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
	// Results are never purged, since no list of the URLs that a change touches can be made. So a removal must outlive none by much.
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

func parseRequest(values url.Values) (request, error) {
	query, queryErr := ParseQuery(values, Relevance)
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

// pages counts those that can be asked for.
func (r request) pages(total int) int { return min((total+r.size-1)/r.size, maxResults/r.size) }

type jsonResult struct {
	UUID          model.UUID `json:"uuid"`
	Type          string     `json:"type"`
	Title         string     `json:"title"`
	BasePath      string     `json:"basePath"`
	PublishedDate *string    `json:"publishedDate"`
	Excerpt       string     `json:"excerpt,omitempty"`
	Sponsor       string     `json:"sponsor,omitempty"`
}

func (x *Index) serveJSON(w http.ResponseWriter, r *http.Request) error {
	asked, err := parseRequest(ParseValues(r.URL.RawQuery))
	if err != nil {
		return web.Errorf(http.StatusBadRequest, "%v", err)
	}
	total, found, err := x.answer(r.Context(), asked)
	if err != nil {
		return err
	}
	results := make([]jsonResult, len(found))
	for i, story := range found {
		results[i] = jsonResult{story.UUID, story.Type, story.Title, story.path(), nil, story.Excerpt.String(), story.Sponsor}
		if !story.Published.IsZero() {
			results[i].PublishedDate = new(story.Published.Format(dateLayout))
		}
	}
	body, err := json.Marshal(struct {
		Total   int          `json:"total"`
		Page    int          `json:"page"`
		Pages   int          `json:"pages"`
		Results []jsonResult `json:"results"`
	}{total, asked.page, asked.pages(total), results})
	if err != nil {
		return err
	}
	return web.Resource{ContentType: "application/json", CacheControl: cacheControl, Body: body}.Serve(w, r)
}
