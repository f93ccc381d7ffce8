package search

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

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
		"instant": func(t time.Time) string { return t.Format(time.RFC3339) },
	}).Parse(pageSource))
)

// page is what page.html is given.
type page struct {
	Frame   site.Frame
	Values  url.Values
	Order   Order
	Problem error
	// Topic is the name of the one tag that is listed, and Feed the address of its feed.
	Topic, Feed string
	Total       int
	Results     []result
	Pager       pager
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

// neighbours is how many pages on each side of the current one have a link.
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
	if p.Last <= 1 && p.Current == 1 || total == 0 {
		return pager{}
	}
	if p.Current > 1 {
		p.Previous = pageURL(values, min(p.Current-1, p.Last))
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

// topicOf is the tag of a request that asks for one and for nothing else but a page, and otherwise "".
func topicOf(values url.Values) string {
	for name := range values {
		if name != "tag" && name != "page" && name != "page-size" && !isTracking(name) {
			return ""
		}
	}
	tag := strings.TrimSpace(values.Get("tag"))
	if len(values["tag"]) != 1 || strings.ContainsAny(tag, ",|()") || strings.HasPrefix(tag, "-") {
		return ""
	}
	return tag
}

// isTracking is a parameter that other sites add to a link.
func isTracking(name string) bool {
	return strings.HasPrefix(name, "utm_") || strings.HasSuffix(name, "clid")
}

func (x *Index) servePage(w http.ResponseWriter, r *http.Request) (err error) {
	values := ParseValues(r.URL.RawQuery)
	asked, problem := parseRequest(values)
	view := page{Frame: x.frame, Values: values, Order: asked.Order, Problem: problem}
	head := site.Page{Title: fmt.Sprintf("%.100s", cmp.Or(markup.Line(values.Get("q")), "Search")), CSS: pageStyle, NoIndex: true}
	if problem == nil {
		view.Total, view.Results, err = x.answer(r.Context(), asked)
		if err != nil {
			return err
		}
		view.Pager = pagerOf(values, asked, view.Total)
	}
	tag := topicOf(values)
	if tag != "" && problem == nil {
		view.Topic = topicName(tag, view.Results)
		head = topicHead(tag, asked.page, view)
		view.Feed = x.frame.Absolute(site.TagFeedURL(tag))
	}
	document, err := x.frame.Execute(pageTemplate, view, head)
	if err != nil {
		return err
	} else if problem != nil {
		return site.Refuse(w, http.StatusBadRequest, document)
	}
	return site.ServeHTML(w, r, cacheControl, document)
}

// topicHead keeps search engines from a page with nothing on it.
func topicHead(tag string, number int, view page) site.Page {
	head := site.Page{
		Title: view.Topic, Description: "The latest on " + view.Topic + ".", CSS: pageStyle, NoIndex: len(view.Results) == 0,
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
