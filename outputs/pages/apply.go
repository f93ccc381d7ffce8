package pages

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/klauspost/compress/s2"
	"github.com/sirupsen/logrus"
	"github.com/tidwall/gjson"

	"post-publication-combiner/internal/output"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
)

// Apply renders a message. One that cannot be rendered is stored too, so that a mended presenter catches up with it.
func (o *Output) Apply(_ context.Context, message *model.Message) (output.Change, error) {
	if message.Deleted || message.Content == nil {
		return func(q sqldb.Querier) error { return o.remove(q, message) }, nil
	}
	members, err := rawjson.ParseObject(message.Body)
	if err != nil {
		return nil, output.Reject(err)
	}
	result := o.render(message, s2.Encode(nil, members.Without("internalContent").Append(nil)))
	return func(q sqldb.Querier) error {
		d, err := o.lock(q, message.UUID)
		if err != nil {
			return err
		}
		if err := d.show(result, message.Version); err != nil {
			return err
		}
		return d.report()
	}, nil
}

// remove needs no presenter, and outranks whatever version an outside presenter has written.
func (o *Output) remove(q sqldb.Querier, message *model.Message) error {
	d, err := o.lock(q, message.UUID)
	if err != nil {
		return err
	}
	if _, err := q.Exec(`UPDATE page_documents SET version = $2, deleted = TRUE, problem = '', shows = '', presenters = NULL, source = NULL, source_version = 0
		WHERE uuid = $1`, string(d.id), message.Version); err != nil {
		return err
	}
	return d.replace(revision{version: message.Version, at: message.Version})
}

// rendering is what some presenters have made of a message. It has no pages where the message could not be used.
type rendering struct {
	version, presenters int64
	source              []byte
	pages               []claim
	problem             string
	borrowings
}

func (o *Output) render(message *model.Message, source []byte) rendering {
	o.turns <- struct{}{}
	defer func() { <-o.turns }()
	result := rendering{version: message.Version, presenters: o.renderer.fingerprint, source: source, borrowings: borrowingsOf(message)}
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

// show stores a rendering, and publishes it except where an outside presenter has written the same version or a later one.
// Without pages it leaves the last good ones, unless those show what is now withheld.
func (d *document) show(result rendering, at int64) error {
	next := revision{version: result.version, at: at, pages: result.pages, withdraws: result.withholdsAny(d.shows)}
	publish := result.version >= d.version && (len(result.pages) > 0 || next.withdraws)
	if d.problem = result.problem; publish {
		d.shows = strings.Join(result.shown, " ")
	}
	if _, err := d.q.Exec(`UPDATE page_documents SET version = $2, deleted = FALSE, problem = $3, shows = $4, presenters = $5, source = $6, source_version = $7
		WHERE uuid = $1`, string(d.id), max(d.version, result.version), d.problem, d.shows, result.presenters, result.source, result.version); err != nil || !publish {
		return err
	}
	next.kept = slices.DeleteFunc(slices.Clone(d.claims), func(c claim) bool { return !c.live() || !c.outside || c.version < result.version })
	return d.replace(next)
}

// borrowings are what can be taken down while the document stays: its dependencies, by UUID, and its recipes.
// They are read from a message's state, since its trigger names one cause of many, and a later message may overtake it.
type borrowings struct {
	shown    []string
	withheld map[string]bool
}

func borrowingsOf(message *model.Message) borrowings {
	const recipes = "recipes"
	b := borrowings{withheld: map[string]bool{}}
	b.read(gjson.ParseBytes(message.Dependencies))
	if len(message.Recipes) > 0 {
		b.shown = append(b.shown, recipes)
	} else if written, _ := message.Content.Recipes(message.UUID); len(written) > 0 {
		b.withheld[recipes] = true
	}
	slices.Sort(b.shown)
	b.shown = slices.Compact(b.shown)
	return b
}

func (b *borrowings) read(groups gjson.Result) {
	for _, entries := range groups.ForEach {
		for _, entry := range entries.Array() {
			if id, status := entry.Get("uuid").Str, entry.Get("status").Str; status == string(model.StatusOK) {
				b.shown = append(b.shown, id)
			} else if status == string(model.StatusWithheld) {
				b.withheld[id] = true
			}
			b.read(entry.Get("dependencies"))
		}
	}
}

func (b *borrowings) withholdsAny(shows string) bool {
	return slices.ContainsFunc(strings.Fields(shows), func(name string) bool { return b.withheld[name] })
}
