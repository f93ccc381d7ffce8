package site

import "net/http"

// unpurged is for what changes with any document, and so must be asked for each time.
const unpurged = "no-cache"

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
	}{home, f.Name, f.Search}
	return f.Execute(frameTemplate.Lookup("home"), view, Page{URL: HomeURL})
}

func (s *site) serveHome(w http.ResponseWriter, r *http.Request) (err error) {
	home := Home{Recipes: s.recipes}
	switch {
	case s.fronts != nil:
		if err := s.fronts.ServeFront(w, r, ""); !isNotFound(err) {
			return err
		}
		home.Sections, err = s.fronts.Sections(r.Context())
	case s.pages != nil:
		answer, isPage, err := s.pages.PageAt(r, HomeURL)
		if err != nil {
			return err
		}
		if isPage {
			return answer(w, r)
		}
	}
	if err != nil {
		return err
	}
	document, err := s.frame.RenderHome(home)
	if err != nil {
		return err
	}
	return ServeHTML(w, r, unpurged, document)
}
