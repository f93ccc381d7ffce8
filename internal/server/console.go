package server

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"html/template"
	"io"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/tidwall/gjson"

	"post-publication-combiner/internal/web"
)

//go:embed console
var consoleFiles embed.FS

// consolePolicy lets nothing run or load that the binary does not serve, should any text ever escape its template.
const consolePolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// console is the operator's screen. It shows and changes nothing that the /admin routes do not.
type console struct {
	*Server
	templates *template.Template
	meter     *meter
}

// page is what a template is given.
type page struct {
	Template, Title string
	// Data is the template's own type.
	Data any

	Caller        web.Caller
	Group, Notice string
	Now           time.Time
}

func newConsole(s *Server) *console {
	c := &console{
		Server: s, meter: &meter{cluster: s.Cluster, kafka: &s.Config.Kafka},
		templates: template.Must(template.New("").Funcs(consoleFuncs()).ParseFS(consoleFiles, "console/*.html")),
	}
	// These two are most wanted while the database is away, so they do not wait for it.
	c.route(http.MethodGet, "", c.overview)
	c.route(http.MethodGet, "/failures", c.failures)
	c.route(http.MethodGet, "/", func(w http.ResponseWriter, r *http.Request) error { return redirect(w, r, "") })

	c.route(http.MethodGet, "/find", c.withTables(c.find))
	c.route(http.MethodGet, "/documents/{uuid}", c.withTables(c.document))
	c.route(http.MethodGet, "/documents/{uuid}/message", c.withTables(c.rawMessage))
	c.route(http.MethodGet, "/documents/{uuid}/changes", c.withTables(c.changes))
	c.route(http.MethodGet, "/reindex", c.withTables(c.reindex))
	c.route(http.MethodGet, "/takedowns", c.withTables(c.takedowns))
	c.route(http.MethodPost, "/actions/{action}", c.withTables(c.act))
	c.route(http.MethodGet, "/assets/{file}", consoleAsset)
	return c
}

// route shows a handler's failure as a page.
func (c *console) route(method, pattern string, handler web.Handler) {
	c.handle(method, "/console"+pattern, c.guard(true, func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("Content-Security-Policy", consolePolicy)
		ctx, cancel := context.WithTimeout(r.Context(), adminTimeout)
		defer cancel()
		err := handler(w, r.WithContext(ctx))
		if err == nil {
			return nil
		}
		status := http.StatusInternalServerError
		if known, ok := errors.AsType[statusError](err); ok {
			status = known.StatusCode()
		} else if r.Context().Err() == nil {
			c.Log.WithError(err).WithField("path", r.URL.Path).Error("A request failed")
		}
		return c.render(w, r, status, page{Template: "error", Title: http.StatusText(status), Data: err.Error()})
	}))
}

type statusError interface {
	error
	StatusCode() int
}

func (c *console) render(w http.ResponseWriter, r *http.Request, status int, p page) error {
	p.Caller, p.Group, p.Notice, p.Now = web.CallerOf(r), c.Config.Kafka.Group, c.action(r.URL.Query().Get("done")).notice, time.Now()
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
	http.Redirect(w, r, "/console"+path, http.StatusSeeOther) //nolint:gosec // The path is ours, with at most a parsed UUID and a known action in it.
	return nil
}

func consoleAsset(w http.ResponseWriter, r *http.Request) error {
	name := web.Param(r, "file")
	contentType := map[string]string{"console.css": "text/css; charset=utf-8", "console.js": "text/javascript; charset=utf-8", "icon.svg": "image/svg+xml"}[name]
	body, err := consoleFiles.ReadFile("console/" + name)
	if err != nil || contentType == "" {
		return web.Errorf(http.StatusNotFound, "the console has no such file")
	}
	return web.Resource{ContentType: contentType, CacheControl: "private, no-cache", Body: body}.Serve(w, r)
}

// ask calls one of this process's routes with the caller's key, and returns its answer or its refusal.
func ask(r *http.Request, route http.Handler, method, target string, body io.Reader) ([]byte, error) {
	// chi would otherwise go on with the route that it has matched.
	request, err := http.NewRequestWithContext(context.WithValue(r.Context(), chi.RouteCtxKey, nil), method, target, body) //nolint:gosec // It never leaves the process.
	if err != nil {
		return nil, err
	}
	for _, name := range []string{"Authorization", "X-Api-Key"} {
		request.Header[name] = r.Header[name]
	}
	answer := httptest.NewRecorder()
	if route.ServeHTTP(answer, request); answer.Code >= http.StatusBadRequest {
		return nil, &web.Error{Status: answer.Code, Message: gjson.GetBytes(answer.Body.Bytes(), "message").String()}
	}
	return answer.Body.Bytes(), nil
}
