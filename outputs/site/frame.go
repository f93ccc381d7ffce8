// Package site is what the public HTML outputs share: one look, and a bound on their work.
//
// A Frame puts a fragment of HTML between the masthead and the footer, with the stylesheet inline, so a page is one
// request. site.css lists the colours, fonts and classes that a fragment's own CSS can build on.
package site

import (
	"bytes"
	"cmp"
	_ "embed"
	"html/template"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"post-publication-combiner/internal/output"
	"post-publication-combiner/internal/web"
)

// The masthead's links. The output that serves one must answer it whatever it holds.
const (
	HomeURL   = "/fronts/"
	SearchURL = "/find"
)

// Policy is the Content-Security-Policy of public HTML. No script runs, even one that got past a sanitiser.
const Policy = "default-src 'none'; style-src 'unsafe-inline'; img-src http: https: data:; media-src http: https:; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'self'"

const htmlType = "text/html; charset=utf-8"

var (
	//go:embed site.css
	stylesheet string
	//go:embed frame.html
	frameSource string

	frameTemplate = template.Must(template.New("frame").Parse(frameSource))
)

// Frame is the head, masthead and footer. The zero Frame has no links.
type Frame struct {
	// Name is the publication's.
	Name string
	// Home, Search and Pages say whether HomeURL, SearchURL and pages are served.
	Home, Search, Pages bool
}

// Page is what goes into a Frame.
type Page struct {
	Title, Description string
	// Language is a BCP 47 tag; English by default. Direction is "rtl" or "".
	Language, Direction string
	// CSS follows the shared stylesheet.
	CSS template.CSS
	// Body is the content of <main>, which is as wide as the window: see the classes wide and column.
	Body template.HTML
	// NoIndex keeps search engines away.
	NoIndex bool
}

// Render returns a whole HTML document.
func (f Frame) Render(page Page) ([]byte, error) {
	f.Name = cmp.Or(f.Name, "The Newsroom")
	page.Language = cmp.Or(page.Language, "en")
	out := bytes.NewBuffer(make([]byte, 0, len(frameSource)+len(stylesheet)+len(page.CSS)+len(page.Body)+1024))
	err := frameTemplate.Execute(out, struct {
		// These are not embedded, since a template finds a promoted field by a slow search.
		Frame              Frame
		Page               Page
		Stylesheet         template.CSS
		HomeURL, SearchURL string
	}{f, page, template.CSS(stylesheet), HomeURL, SearchURL}) //nolint:gosec // The stylesheet is ours.
	return out.Bytes(), err
}

// Execute is Render for a page whose body a template makes.
func (f Frame) Execute(body *template.Template, view any, page Page) ([]byte, error) {
	var out strings.Builder
	if err := body.Execute(&out, view); err != nil {
		return nil, err
	}
	page.Body = template.HTML(out.String()) //nolint:gosec // html/template made it.
	return f.Render(page)
}

// ServeHTML answers with a whole document, as a web.Resource under Policy.
func ServeHTML(w http.ResponseWriter, r *http.Request, cacheControl string, document []byte) error {
	w.Header().Set("Content-Security-Policy", Policy)
	return web.Resource{ContentType: htmlType, CacheControl: cacheControl, Body: document}.Serve(w, r)
}

// WantsHTML tells a browser, which should get ServeError, from a program, which expects {"message": …}.
func WantsHTML(r *http.Request) bool { return strings.Contains(r.Header.Get("Accept"), "text/html") }

// ServeError answers with a status, and a page that gives the reason.
func (f Frame) ServeError(w http.ResponseWriter, status int, reason string) error {
	title := http.StatusText(status)
	document, err := f.Execute(frameTemplate.Lookup("error"), struct{ Title, Reason string }{title, reason}, Page{Title: title, NoIndex: true})
	if err != nil {
		return err
	}
	return Refuse(w, status, document)
}

// Refuse answers with an error's status, and a document that is not to be cached.
func Refuse(w http.ResponseWriter, status int, body []byte) error {
	w.Header().Set("Content-Security-Policy", Policy)
	w.Header().Set("Content-Type", htmlType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(body) // A failure means that the caller has gone.
	return nil
}

// FrameOf links only to what the chosen outputs serve.
func FrameOf(env *output.Env) Frame {
	runs := func(name string) bool { return slices.Contains(env.Chosen, name) }
	return Frame{Name: env.SiteName, Home: runs("fronts"), Search: runs("search"), Pages: runs("pages")}
}
