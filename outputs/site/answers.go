package site

import (
	"bytes"
	"net/http"
	"strconv"

	"post-publication-combiner/internal/web"
)

// HTMLType is the Content-Type of every page.
const HTMLType = "text/html; charset=utf-8"

// ServeHTML answers with a whole document, as a web.Resource under the frame's policy.
func (f Frame) ServeHTML(w http.ResponseWriter, r *http.Request, cacheControl string, document []byte) error {
	return web.Resource{ContentType: HTMLType, Policy: f.Policy(), CacheControl: cacheControl, Body: document}.Serve(w, r)
}

// Refuse answers with an error status, and a document that must not be cached. A route that has no page of its own for an error should
// return the error, and a browser then gets ErrorPage.
func (f Frame) Refuse(w http.ResponseWriter, status int, body []byte) error {
	w.Header().Set("Content-Security-Policy", f.Policy())
	w.Header().Set("Content-Type", HTMLType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.Header().Set("Cache-Control", web.CacheNever)
	w.WriteHeader(status)
	_, _ = w.Write(body) // A failure means that the caller has gone.
	return nil
}

// ErrorPage tells a reader what went wrong, and where to go from here.
func (f Frame) ErrorPage(failure web.Error) ([]byte, error) {
	view := struct {
		Status        int
		Title, Reason string
		Search        bool
		Labels        Labels
	}{failure.Status, "This request cannot be answered", "Sorry, " + failure.Message + ".", f.Search, f.Labels("")}
	switch {
	case failure.Status == http.StatusNotFound:
		view.Title = "Page not found"
		view.Reason = "Sorry, there is no page at this address. If you typed or pasted it, check that it is whole."
	case failure.Status == http.StatusGone:
		view.Title = "This page is no longer available"
	case failure.Status >= http.StatusInternalServerError:
		view.Title = "This page cannot be shown just now"
		view.Reason = "Sorry, the fault is ours. Please try again in a moment."
	}
	view.Title, view.Reason = view.Labels.Of(view.Title), view.Labels.Of(view.Reason)
	return f.Execute(f.currentTheme().templates.Lookup("error"), view, Page{Title: view.Title, NoIndex: true})
}

func (f Frame) serveError(w http.ResponseWriter, failure web.Error) error {
	document, err := f.ErrorPage(failure)
	if err != nil {
		return err
	}
	return f.Refuse(w, failure.Status, document)
}

// RedirectMark is in the head of each document that Redirect gives.
const RedirectMark = "<title>This page has moved</title>"

// Redirect returns a document that redirects to a route's address or to a URL. It is for static files, whose status the service cannot set.
func (f Frame) Redirect(to string) ([]byte, error) {
	var out bytes.Buffer
	err := f.currentTheme().templates.ExecuteTemplate(&out, "redirect", struct{ To, Canonical string }{f.Public(to), f.Absolute(to)})
	return out.Bytes(), err
}
