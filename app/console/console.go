// Package console is the operator's web interface. It reads and changes the service only through package ops.
package console

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"html/template"
	"net/http"
	"time"

	"github.com/sirupsen/logrus"

	"post-publication-combiner/app/ops"
	"post-publication-combiner/internal/web"
)

//go:embed files
var files embed.FS

// securityPolicy lets nothing run or load that the binary does not serve, should any text ever escape its template.
const securityPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Console serves one replica's console pages.
type Console struct {
	ops       *ops.Ops
	log       logrus.FieldLogger
	templates *template.Template
	meter     *meter
}

// page is what a template is given.
type page struct {
	Template, Title string
	// Data is the page's own data, whose type depends on Template.
	Data any

	Caller        web.Caller
	Group, Notice string
	Now           time.Time
}

// New returns a console, and registers its pages with routes, which must require a key.
func New(o *ops.Ops, routes web.Routes, log logrus.FieldLogger) *Console {
	c := &Console{
		ops: o, log: log, meter: &meter{cluster: o.Cluster, kafka: o.Kafka},
		templates: template.Must(template.New("").Funcs(templateFuncs()).ParseFS(files, "files/*.html")),
	}
	always := func(method, pattern string, handler web.Handler) {
		routes(method, "/console"+pattern, c.asPage(handler))
	}
	withTables := func(method, pattern string, handler web.Handler) {
		always(method, pattern, func(w http.ResponseWriter, r *http.Request) error {
			if err := ops.Await(r.Context(), o.HasTables); err != nil {
				return err
			}
			return handler(w, r)
		})
	}
	// The overview and the failures are most needed while the database is unreachable, so they do not wait for it.
	always(http.MethodGet, "", c.overview)
	always(http.MethodGet, "/failures", c.failures)
	always(http.MethodGet, "/", func(w http.ResponseWriter, r *http.Request) error { return redirect(w, r, "") })
	always(http.MethodGet, "/assets/{file}", asset)

	withTables(http.MethodGet, "/find", c.find)
	withTables(http.MethodGet, "/documents/{uuid}", c.document)
	withTables(http.MethodGet, "/documents/{uuid}/message", c.rawMessage)
	withTables(http.MethodGet, "/documents/{uuid}/changes", c.changes)
	withTables(http.MethodGet, "/documents/{uuid}/restore", c.restoration)
	withTables(http.MethodGet, "/reindex", c.reindex)
	withTables(http.MethodGet, "/audit", c.audit)
	withTables(http.MethodGet, "/takedowns", c.takedowns)
	withTables(http.MethodPost, "/actions/{action}", c.act)
	return c
}

// Run measures the overview's rates until ctx ends.
func (c *Console) Run(ctx context.Context) { c.meter.run(ctx) }

// asPage shows a handler's failure as a page.
func (c *Console) asPage(handler web.Handler) web.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("Content-Security-Policy", securityPolicy)
		ctx, cancel := ops.ForRequest(r.Context())
		defer cancel()
		err := handler(w, r.WithContext(ctx))
		if err == nil {
			return nil
		}
		status := http.StatusInternalServerError
		if known, ok := errors.AsType[web.StatusError](err); ok {
			status = known.StatusCode()
		} else if r.Context().Err() == nil {
			c.log.WithError(err).WithField("path", r.URL.Path).Error("A request failed")
		}
		return c.render(w, r, status, errorPage(status, err.Error()))
	}
}

// errorPage returns the page for a failed request. Its title says what happened, in place of the status's name.
func errorPage(status int, cause string) page {
	p := page{Template: "error", Title: "That was refused", Data: failure{Cause: cause}}
	switch {
	case status == http.StatusUnauthorized:
		p.Title = "This page needs a key"
	case status == http.StatusForbidden:
		p.Title = "That is not allowed"
	case status == http.StatusNotFound:
		p.Title = "There is no such page"
	case status >= http.StatusInternalServerError:
		p.Title = "That did not work"
		p.Data = failure{Cause: cause, MayBeOutage: true}
	}
	return p
}

type failure struct {
	Cause       string
	MayBeOutage bool
}

// ErrorPage is the web.ErrorPage of every route that needs a key. The caller may have no key, so the page does not name the consumer group.
func (c *Console) ErrorPage(w http.ResponseWriter, failure web.Error) error {
	w.Header().Set("Content-Security-Policy", securityPolicy)
	p := errorPage(failure.Status, failure.Message)
	p.Now = time.Now()
	return c.write(w, failure.Status, p)
}

func (c *Console) render(w http.ResponseWriter, r *http.Request, status int, p page) error {
	p.Caller, p.Group, p.Now = web.CallerOf(r), c.ops.Kafka.Group, time.Now()
	p.Notice = c.action(r.URL.Query().Get("done")).notice
	return c.write(w, status, p)
}

func (c *Console) write(w http.ResponseWriter, status int, p page) error {
	var body bytes.Buffer
	if err := c.templates.ExecuteTemplate(&body, p.Template+".html", p); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = body.WriteTo(w) // A failure means that the caller has gone.
	return nil
}

func redirect(w http.ResponseWriter, r *http.Request, path string) error {
	//nolint:gosec // The path is ours, with at most a parsed UUID and a known action in it.
	http.Redirect(w, r, "/console"+path, http.StatusSeeOther)
	return nil
}

func asset(w http.ResponseWriter, r *http.Request) error {
	name := web.Param(r, "file")
	contentType := map[string]string{
		"console.css": "text/css; charset=utf-8", "console.js": "text/javascript; charset=utf-8", "icon.svg": "image/svg+xml",
	}[name]
	body, err := files.ReadFile("files/" + name)
	if err != nil || contentType == "" {
		return web.Errorf(http.StatusNotFound, "the console has no such file")
	}
	return web.Resource{ContentType: contentType, CacheControl: "private, no-cache", Body: body}.Serve(w, r)
}
