// Package pages turns each message into finished pages at publishing time, and serves them from one look-up.
//
// A presenter (presenters.go) is given a View of the message (view.go), and what it writes must pass the schemas
// (page.go). Which document answers at a path, and what is left where a page was, is decided in claims.go.
package pages

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"net/http"
	"runtime"
	"strings"

	"github.com/klauspost/compress/s2"
	"github.com/sirupsen/logrus"
	"github.com/tidwall/gjson"

	"post-publication-combiner/config"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs"
	"post-publication-combiner/outputs/site"
	"post-publication-combiner/store"
)

const name = "pages"

//go:embed migrations
var migrations embed.FS

// Output is the frontend store and its presenters.
type Output struct {
	presentersDir string

	env      *outputs.Env
	renderer *renderer
	// turns bounds the documents being rendered. More than there are processors would only cost memory.
	turns chan struct{}
}

// New returns the output, which OUTPUTS calls pages.
func New() *Output { return &Output{turns: make(chan struct{}, runtime.GOMAXPROCS(0))} }

// Describe implements outputs.Output.
func (o *Output) Describe() outputs.Description {
	return outputs.Description{Name: name, Migrations: migrations, Public: true, Settings: []config.Setting{
		{Flag: "presentersDir", Env: "PRESENTERS_DIR", Usage: presentersUsage, Value: config.Folder(&o.presentersDir)},
	}}
}

const presentersUsage = "folder of <type>.html templates that add to or replace the built-in presenters"

// Open loads the presenters and schemas, and fails on one that is broken.
func (o *Output) Open(env *outputs.Env, routes web.Routes) (err error) {
	o.env = env
	o.renderer, err = newRenderer(o.presentersDir, env.SchemasDir, env.Site)
	routes(http.MethodGet, "/pages/*", o.serveHTML)
	routes(http.MethodGet, "/api/pages/*", o.serveJSON)
	routes(http.MethodPut, "/admin/pages/*", o.put)
	return err
}

// Apply renders a message. One that cannot be rendered is stored too, so that a mended presenter catches up with it.
func (o *Output) Apply(_ context.Context, message *model.Message) (outputs.Change, error) {
	if message.Deleted || message.Content == nil {
		return func(q store.Querier) error { return o.remove(q, message) }, nil
	}
	members, err := model.ParseObject(message.Body)
	if err != nil {
		return nil, outputs.Reject(err)
	}
	source := s2.Encode(nil, members.Without("internalContent").Append(nil))
	result := o.render(message)
	return func(q store.Querier) error {
		d, err := o.lock(q, message.UUID)
		if err == nil {
			_, err = q.Exec(`UPDATE page_documents SET version = $2, deleted = FALSE, problem = $3, presenters = $4, source = $5 WHERE uuid = $1`,
				string(d.id), max(d.version, message.Version), result.problem, o.renderer.fingerprint, source)
		}
		if err != nil {
			return err
		}
		return d.show(message, result, message.Version)
	}, nil
}

// remove needs no presenter, and outranks whatever version an outside presenter has written.
func (o *Output) remove(q store.Querier, message *model.Message) error {
	d, err := o.lock(q, message.UUID)
	if err == nil {
		_, err = q.Exec(`UPDATE page_documents SET version = $2, deleted = TRUE, problem = '', presenters = NULL, source = NULL WHERE uuid = $1`,
			string(d.id), message.Version)
	}
	if err != nil {
		return err
	}
	return d.replace(revision{version: message.Version, at: message.Version})
}

// rendering has no pages where the message could not be used.
type rendering struct {
	pages   []claim
	problem string
}

func (o *Output) render(message *model.Message) (result rendering) {
	o.turns <- struct{}{}
	defer func() { <-o.turns }()
	pages, problem := o.renderer.render(message)
	for _, page := range pages {
		result.pages = append(result.pages, claimOf(page))
	}
	if problem != nil {
		result.problem = fmt.Sprintf("%.1000s", problem)
		o.env.Log.WithError(problem).WithFields(logrus.Fields{"uuid": message.UUID, "transaction_id": message.Headers.Get(model.HeaderRequestID)}).
			Warn("A document's pages could not be made as it was written")
	}
	return result
}

// show publishes a rendering, except where an outside presenter has written the same version or a later one.
func (d *document) show(message *model.Message, result rendering, at int64) error {
	next := revision{version: message.Version, at: at, pages: result.pages, withdraws: withdraws(message)}
	if message.Version < d.version || len(result.pages) == 0 && !next.withdraws {
		return report(d.q, d.id)
	}
	for _, c := range d.claims {
		if c.live() && c.outside && c.version >= message.Version {
			next.kept = append(next.kept, c)
		}
	}
	return d.replace(next)
}

// withdraws reports whether a message takes back something that the last good page may show.
func withdraws(message *model.Message) bool {
	return message.Trigger.Kind == model.TriggerWithdrawn ||
		message.Trigger.Kind == model.TriggerDependency && withholds(gjson.ParseBytes(message.Dependencies), message.Trigger.UUID)
}

// Explain lists the document's paths.
func (o *Output) Explain(ctx context.Context, id model.UUID) (string, error) {
	const most = 10
	q := o.env.DB.Read(ctx)
	claims, err := claimsOf(q, id)
	if err != nil {
		return "", err
	}
	var states []string
	for _, c := range claims[:min(len(claims), most)] {
		first, err := holder(q, c.path)
		if err != nil {
			return "", err
		}
		switch address := site.PageURL(c.path); {
		case c.live() && first == id:
			states = append(states, address+" is served")
		case c.live():
			states = append(states, address+" is taken")
		case first != "":
			states = append(states, address+" is now another document's")
		case c.status == http.StatusGone:
			states = append(states, address+" is gone")
		default:
			states = append(states, address+" has moved")
		}
	}
	if len(claims) > most {
		states = append(states, fmt.Sprint(len(claims)-most, " more paths"))
	}
	return cmp.Or(strings.Join(states, "; "), "no page"), nil
}
