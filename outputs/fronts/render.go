package fronts

import (
	"cmp"
	_ "embed"
	"html/template"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"post-publication-combiner/outputs/site"
)

var (
	//go:embed front.css
	frontStyle template.CSS
	//go:embed front.html
	frontSource string

	templates = template.Must(template.New("").Funcs(template.FuncMap{
		"rooted": func(address string) string { return resolve("/", address) },
	}).Parse(frontSource))
)

// frontView is what front.html is given.
type frontView struct {
	Title, Description string
	Draft, Home        bool
	Containers         []container
}

type container struct {
	Name, Href, Type, Style string
	Slices                  [][]column
	More, Treats            []card
}

// resolve puts an editor's relative address under a base, so that it means the same on every front.
func resolve(base, given string) string {
	given = address(given)
	parsed, err := url.Parse(given)
	if given == "" || err != nil || parsed.Scheme != "" || strings.ContainsAny(given[:1], "/#?") {
		return given
	}
	return base + given
}

// render leaves out a container that has nothing to show.
func (o *Output) render(front *pressedFront, s stage) ([]byte, error) {
	view := frontView{Title: front.SEOData.WebTitle, Description: front.SEOData.Description, Draft: s == draft, Home: front.ID == o.home}
	for _, c := range front.Collections {
		var config collectionConfig
		_ = json.Unmarshal(c.Config, &config) // Without it, the name is no link.
		layout := layoutOf(c.CollectionType)
		rows, more := layout.arrange(slices.Concat(c.Curated, c.Backfill))
		if rows != nil || len(c.Treats) > 0 {
			view.Containers = append(view.Containers, container{c.DisplayName, resolve(site.FrontsURL, config.Href), c.CollectionType, layout.style, rows, more, c.Treats})
		}
	}
	page := site.Page{Title: cmp.Or(front.SEOData.Title, view.Title), Description: view.Description, CSS: frontStyle, NoIndex: view.Draft}
	return o.frame.Execute(templates.Lookup("front"), view, page)
}
