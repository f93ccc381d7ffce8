package site

import (
	"context"
	_ "embed"
	"html/template"
	"net/http"
	"time"

	"post-publication-combiner/internal/web"
)

//go:embed home.css
var homeStyle template.CSS

// Teaser is a story in a list.
type Teaser struct {
	Title, URL, Standfirst, Byline, Image string
	Published                             time.Time
}

// homeView is what the template "home" is given.
type homeView struct {
	Latest   []Teaser
	Sections []Link
	// Recipes is set where the recipe feed is served.
	Recipes bool
	Name    string
	Search  bool
	Labels  Labels
}

func (s *site) serveHome(w http.ResponseWriter, r *http.Request) error {
	switch {
	case s.Fronts != nil:
		if err := s.Fronts.ServeFront(w, r, ""); !isNotFound(err) {
			return err
		}
	case s.Pages != nil:
		answer, isPage, err := s.Pages.PageAt(r, HomeURL)
		if err != nil {
			return err
		}
		if isPage {
			return answer(w, r)
		}
	}
	return s.serveGenerated(w, r, web.Resource{ContentType: HTMLType, Policy: s.Frame.Policy()}, s.Home)
}

// Home returns the home page of a site that has neither a front nor a document at "/".
func (l Lists) Home(ctx context.Context) (document []byte, err error) {
	home := homeView{Recipes: l.Recipes, Name: l.Frame.Name, Search: l.Frame.Search, Labels: l.Frame.Labels("")}
	home.Sections, err = l.sections(ctx)
	if err == nil && l.Pages != nil {
		home.Latest, err = l.Pages.Latest(ctx)
	}
	if err != nil {
		return nil, err
	}
	return l.Frame.Execute(l.Frame.currentTheme().templates.Lookup("home"), home, Page{URL: HomeURL, CSS: homeStyle})
}

func (l Lists) sections(ctx context.Context) ([]Link, error) {
	if l.Fronts == nil {
		return nil, nil
	}
	return l.Fronts.Sections(ctx)
}
