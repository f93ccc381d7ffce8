package search

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"post-publication-combiner/internal/web"
	"post-publication-combiner/model/story/markup"
	"post-publication-combiner/outputs/site"
)

var (
	//go:embed page.css
	pageStyle template.CSS
	//go:embed page.html
	pageSource string

	pageTemplate = template.Must(template.New("search").Funcs(template.FuncMap{
		"day":     func(t time.Time) string { return t.Format("2 January 2006") },
		"instant": func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
	}).Parse(pageSource))
)

// page is what page.html is given.
type page struct {
	Frame   site.Frame
	Values  url.Values
	Order   Order
	Problem error
	// Ignored names the parameters that are not known.
	Ignored []string
	// Topic is the name of the one tag that is listed, and Feed the address of its feed.
	Topic, Feed string
	Total       int
	Results     []result
	Pager       pager
}

// Filtered reports whether a filter or an order has been chosen.
func (p page) Filtered() bool {
	boxes := []string{"tag", "section", "type", "organisation", "lang", "from-date", "to-date"}
	return slices.ContainsFunc(boxes, p.Values.Has) || p.Order == Newest || p.Order == Oldest
}

// Groups splits the results into the stories that have every word, and the stories that lack some.
func (p page) Groups() (groups [][]result) {
	for i, r := range p.Results {
		if i == 0 || r.LacksWords != p.Results[i-1].LacksWords {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], r)
	}
	return groups
}

// pager is empty for results that fit on one page.
type pager struct {
	Current, Last  int
	Previous, Next string
	Links          []pageLink
}

// pageLink has the Number 0 where it stands for pages that are passed over.
type pageLink struct {
	Number int
	URL    string
}

// neighbours is how many pages on each side of the current page have a link.
const neighbours = 2

func pageURL(values url.Values, number int) string {
	values = maps.Clone(values)
	values.Del("page")
	if number > 1 {
		values.Set("page", strconv.Itoa(number))
	}
	return site.ResultsURL(values)
}

func pagerOf(values url.Values, asked request, total int) pager {
	p := pager{Current: asked.page, Last: asked.pages(total)}
	if p.Last <= 1 {
		return pager{}
	}
	if p.Current > 1 {
		p.Previous = pageURL(values, p.Current-1)
	}
	if p.Current < p.Last {
		p.Next = pageURL(values, p.Current+1)
	}
	for number := 1; number <= p.Last; number++ {
		near := max(number-p.Current, p.Current-number) <= neighbours
		if near || number == 1 || number == p.Last {
			p.Links = append(p.Links, pageLink{number, pageURL(values, number)})
		} else if p.Links[len(p.Links)-1].Number != 0 {
			p.Links = append(p.Links, pageLink{})
		}
	}
	return p
}

// topicOf returns the tag of a request that asks only for one tag and a page, and otherwise "".
func topicOf(values url.Values) string {
	for name := range values {
		isPaging := name == "page" || name == "page-size"
		if name != "tag" && !isPaging && !isTracking(name) {
			return ""
		}
	}
	tag := strings.TrimSpace(values.Get("tag"))
	if len(values["tag"]) != 1 || strings.ContainsAny(tag, ",|()") || strings.HasPrefix(tag, "-") {
		return ""
	}
	return tag
}

var (
	errNoTopic = web.Errorf(http.StatusNotFound, "no story has this topic")
	errNoPage  = web.Errorf(http.StatusNotFound, "the results do not have so many pages")
)

// searchAsTyped reads the form's boxes as expressions. A name such as "Ferries (UK)" is no valid expression, so if a box does not parse,
// each box is taken as one name. problem is what is wrong with a request that finds nothing either way.
func (x *Index) searchAsTyped(ctx context.Context, values url.Values) (asked request, found answer, problem, err error) {
	asked, problem = parseRequest(values, byShownNames)
	if problem != nil {
		asked, err = parseRequest(values, byWholeNames)
	}
	if err != nil {
		return asked, found, problem, nil
	}
	found, err = x.search(ctx, asked)
	if found.total > 0 {
		problem = nil
	}
	return asked, found, problem, err
}

func (x *Index) servePage(w http.ResponseWriter, r *http.Request) error {
	values := ParseValues(r.URL.RawQuery)
	unmet := CheckParameters(values)
	view := page{Frame: x.frame, Values: values, Problem: unmet.Refused, Ignored: unmet.Unknown}
	head := site.Page{Title: fmt.Sprintf("%.100s", cmp.Or(markup.Line(values.Get("q")), "Search")), CSS: pageStyle, NoIndex: true}
	if view.Problem != nil {
		return x.renderPage(w, r, view, head)
	}
	asked, found, problem, err := x.searchAsTyped(r.Context(), values)
	view.Order, view.Problem = asked.Order, problem
	tag := topicOf(values)
	switch {
	case err != nil:
		return err
	case problem != nil:
		return x.renderPage(w, r, view, head)
	case tag != "" && found.total == 0:
		return errNoTopic
	case asked.page > max(asked.pages(found.total), 1):
		return errNoPage
	}
	view.Total, view.Results, view.Pager = found.total, found.results, pagerOf(values, asked, found.total)
	if tag != "" && slices.ContainsFunc(found.results, func(r result) bool { return slices.Contains(r.Labels, label(tagged, tag)) }) {
		view.Topic = topicName(tag, view.Results)
		view.Feed = x.frame.Absolute(site.TagFeedURL(tag))
		head = topicHead(tag, asked.page, view)
	}
	return x.renderPage(w, r, view, head)
}

func (x *Index) renderPage(w http.ResponseWriter, r *http.Request, view page, head site.Page) error {
	document, err := x.frame.Execute(pageTemplate, view, head)
	if err != nil {
		return err
	} else if view.Problem != nil {
		return x.frame.Refuse(w, http.StatusBadRequest, document)
	}
	return x.frame.ServeHTML(w, r, cacheControl, document)
}

func topicHead(tag string, number int, view page) site.Page {
	head := site.Page{
		Title: view.Topic, Description: "The latest on " + view.Topic + ".", CSS: pageStyle,
		URL: pageURL(url.Values{"tag": {tag}}, number), Feeds: []site.Link{{Title: view.Topic, URL: site.TagFeedURL(tag)}},
	}
	if number > 1 {
		head.Title += fmt.Sprint(", page ", number)
	}
	for _, r := range view.Results {
		head.Image = cmp.Or(head.Image, r.Image)
	}
	return head
}
