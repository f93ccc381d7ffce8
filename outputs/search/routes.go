package search

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/model/story/markup"
	"post-publication-combiner/outputs/site"
)

const (
	defaultPageSize, maxPageSize = 10, 200
	// maxResults is how deep the pages go, since a page costs all that come before it.
	maxResults = 100_000
	// maxSearches leaves database connections for pages and messages, however many people search at once.
	maxSearches   = 3
	searchTimeout = 30 * time.Second
	// Results are never purged: no list of the URLs that a change touches can be made.
	cacheControl = "public, max-age=5"
	dateLayout   = "2006-01-02T15:04:05.000Z"
)

// request is a query and one page of it.
type request struct {
	Query
	page, size int
}

func parseRequest(values url.Values) (request, error) {
	query, queryErr := ParseQuery(values, Relevance)
	size, sizeErr := number(values, "page-size", defaultPageSize, maxPageSize)
	page, pageErr := number(values, "page", 1, maxResults/max(size, 1))
	return request{query, page, size}, cmp.Or(queryErr, sizeErr, pageErr)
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

// answer gives up on a search that waits or runs for too long.
func (x *Index) answer(ctx context.Context, r request) (total int, stories []Story, err error) {
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	err = x.searches.Acquire(ctx, 1)
	if err == nil {
		defer x.searches.Release(1)
		total, stories, err = x.page(ctx, r.Query, (r.page-1)*r.size, r.size)
	}
	if err != nil && ctx.Err() != nil {
		err = web.Errorf(http.StatusServiceUnavailable, "the search took more than %v; try again", searchTimeout)
	}
	return total, stories, err
}

type result struct {
	UUID          model.UUID `json:"uuid"`
	Type          string     `json:"type"`
	Title         string     `json:"title"`
	BasePath      string     `json:"basePath"`
	PublishedDate *string    `json:"publishedDate"`
}

func (x *Index) serveJSON(w http.ResponseWriter, r *http.Request) error {
	asked, err := parseRequest(ParseValues(r.URL.RawQuery))
	if err != nil {
		return web.Errorf(http.StatusBadRequest, "%v", err)
	}
	total, stories, err := x.answer(r.Context(), asked)
	if err != nil {
		return err
	}
	results := make([]result, len(stories))
	for i, story := range stories {
		results[i] = result{story.UUID, story.Type, story.Title, story.BasePath, nil}
		if !story.Published.IsZero() {
			results[i].PublishedDate = new(story.Published.Format(dateLayout))
		}
	}
	body, err := json.Marshal(struct {
		Total   int      `json:"total"`
		Results []result `json:"results"`
	}{total, results})
	if err != nil {
		return err
	}
	return web.Resource{ContentType: "application/json", CacheControl: cacheControl, Body: body}.Serve(w, r)
}

var (
	//go:embed page.css
	pageStyle template.CSS
	//go:embed page.html
	pageSource string

	pageTemplate = template.Must(template.New("search").Funcs(template.FuncMap{"day": func(t time.Time) string { return t.Format("2 January 2006") }}).Parse(pageSource))
)

// page is what page.html is given.
type page struct {
	Frame          site.Frame
	Values         url.Values
	Order          Order
	Problem        error
	Total          int
	Stories        []Story
	Previous, Next string
}

func (x *Index) servePage(w http.ResponseWriter, r *http.Request) (err error) {
	values := ParseValues(r.URL.RawQuery)
	asked, problem := parseRequest(values)
	view := page{Frame: x.frame, Values: values, Order: asked.Order, Problem: problem}
	if problem == nil {
		view.Total, view.Stories, err = x.answer(r.Context(), asked)
		if err != nil {
			return err
		}
		link := func(number int) string {
			values.Set("page", strconv.Itoa(number))
			return "?" + values.Encode()
		}
		if asked.page > 1 {
			view.Previous = link(asked.page - 1)
		}
		if asked.page*asked.size < min(view.Total, maxResults-asked.size+1) {
			view.Next = link(asked.page + 1)
		}
	}
	title := fmt.Sprintf("%.100s", cmp.Or(markup.Line(values.Get("q")), "Search"))
	document, err := x.frame.Execute(pageTemplate, view, site.Page{Title: title, CSS: pageStyle, NoIndex: true})
	if err != nil {
		return err
	} else if problem != nil {
		return site.Refuse(w, http.StatusBadRequest, document)
	}
	return site.ServeHTML(w, r, cacheControl, document)
}
