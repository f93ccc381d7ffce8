package fronts

import (
	"cmp"
	_ "embed"
	"html/template"
	"net/url"
	"slices"
	"strings"

	"post-publication-combiner/model/story"
	"post-publication-combiner/outputs/site"
)

var (
	//go:embed front.css
	frontStyle template.CSS
	//go:embed front.html
	frontSource string

	templates = template.Must(template.New("").Funcs(template.FuncMap{
		"rooted": rooted,
		"teaser": story.Teaser,
		"framed": framed,
	}).Parse(frontSource))
)

// frontView is what front.html is given.
type frontView struct {
	Title, Description string
	Draft, Home        bool
	Containers         []container
	Sections           []section
	// Script sizes the frames. It is "" where there is none.
	Script template.JS
}

type container struct {
	Name, Href, Type, Style string
	Slices                  [][]column
	More, Treats            []card
}

// rooted starts an editor's relative address at the root, so that it means the same on every front.
func rooted(given string) string {
	given = address(given)
	parsed, err := url.Parse(given)
	lacksScheme := given != "" && err == nil && parsed.Scheme == ""
	if !lacksScheme || strings.ContainsAny(given[:1], "/#?") {
		return given
	}
	return "/" + given
}

// render leaves out a container that has nothing to show.
func (o *Output) render(frame site.Frame, front *pressedFront, s stage) ([]byte, error) {
	view := frontView{
		Title: front.SEOData.WebTitle, Description: front.SEOData.Description, Draft: s == draft, Home: front.ID == o.home,
		Sections: front.Sections,
	}
	if len(front.embeds()) > 0 {
		view.Script = embedScript
	}
	for _, c := range front.Collections {
		layout, _ := layoutOf(c.CollectionType)
		rows, more := layout.arrange(slices.Concat(c.Curated, c.Backfill))
		if rows != nil || len(c.Treats) > 0 {
			shown := container{c.DisplayName, rooted(c.URL), c.CollectionType, layout.style, rows, more, c.Treats}
			view.Containers = append(view.Containers, shown)
		}
	}
	page := site.Page{Title: cmp.Or(front.SEOData.Title, view.Title), Description: view.Description, CSS: frontStyle, NoIndex: view.Draft}
	if s == live {
		page.URL, page.Image = o.routeOf(front), leadImage(front)
		page.Feeds = []site.Link{{Title: view.Title, URL: site.FrontFeedURL(front.ID)}}
	}
	return frame.Execute(templates.Lookup("front"), view, page)
}

// routeOf returns the front's canonical route. The home page's route has no path.
func (o *Output) routeOf(front *pressedFront) string {
	if front.ID == o.home {
		return site.FrontURL("")
	}
	return site.FrontURL(front.ID)
}

func leadImage(front *pressedFront) string {
	for _, collection := range front.Collections {
		for _, c := range slices.Concat(collection.Curated, collection.Backfill) {
			if c.Card.Image != "" {
				return rooted(c.Card.Image)
			}
		}
	}
	return ""
}
