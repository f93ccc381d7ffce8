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

// Home is the home page of a site that has no front, or no document, for it.
type Home struct {
	Latest   []Teaser
	Sections []Link
	// Recipes is set where the recipe feed is served.
	Recipes bool
}

// RenderHome returns a whole HTML document.
func (f Frame) RenderHome(home Home) ([]byte, error) {
	view := struct {
		Home
		Name   string
		Search bool
		Labels Labels
	}{home, f.Name, f.Search, f.Labels("")}
	return f.Execute(f.currentLook().templates.Lookup("home"), view, Page{URL: HomeURL, CSS: homeStyle})
}

func (s *site) serveHome(w http.ResponseWriter, r *http.Request) error {
	switch {
	case s.fronts != nil:
		if err := s.fronts.ServeFront(w, r, ""); !isNotFound(err) {
			return err
		}
	case s.pages != nil:
		answer, isPage, err := s.pages.PageAt(r, HomeURL)
		if err != nil {
			return err
		}
		if isPage {
			return answer(w, r)
		}
	}
	return s.serveMade(w, r, web.Resource{ContentType: HTMLType, Policy: s.frame.Policy()}, s.home)
}

func (s *site) home(ctx context.Context) (document []byte, err error) {
	home := Home{Recipes: s.recipes}
	home.Sections, err = s.sections(ctx)
	if err == nil && s.pages != nil {
		home.Latest, err = s.pages.Latest(ctx)
	}
	if err != nil {
		return nil, err
	}
	return s.frame.RenderHome(home)
}

func (s *site) sections(ctx context.Context) ([]Link, error) {
	if s.fronts == nil {
		return nil, nil
	}
	return s.fronts.Sections(ctx)
}
