package pages

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/outputs/output"
)

// Apply renders a message.
func (o *Output) Apply(ctx context.Context, message *output.Message, memory *budget.Lease) (output.Change, error) {
	s := message.Story()
	if !s.IsOnSite() {
		return output.Change{o.changeOf(message.UUID, func(d *document) error {
			if message.Repeat && d.sourceVersion == 0 { // An outside presenter may have written since it was removed.
				return nil
			}
			return d.remove(message.Version)
		})}, nil
	}
	result, err := o.render(ctx, s, memory)
	if err != nil {
		return nil, err
	}
	claimed := message.Version
	if message.Repeat { // A path that new presenters or new code give it must not be taken from another document.
		claimed = time.Now().UnixMicro()
	}
	show := o.changeOf(message.UUID, func(d *document) error { return d.show(result, claimed) })
	if len(result.pages) == 0 {
		return output.Change{show}, nil
	}
	var inserted int64
	insertIfNew := func(tx sqldb.Querier) error { return tx.Send(insertingRendering(message.UUID, result, &inserted)) }
	publish := func(tx sqldb.Querier) error {
		if inserted == 0 {
			return show(tx)
		}
		return o.showFirst(tx, message.UUID, result)
	}
	return output.Change{insertIfNew, publish}, nil
}

// showFirst publishes a document whose row has just been inserted, in fewer statements than show.
func (o *Output) showFirst(tx sqldb.Querier, id model.UUID, result rendering) error {
	d := &document{output: o, tx: tx, id: id, problem: result.problem}
	output.ApplyAgain(tx, name, id, result.expires)
	result.at = result.version
	if err := d.replace(result.revision); err != nil {
		return err
	}
	return d.report()
}

// remove removes the document's pages. It needs no presenter, and outranks whatever version an outside presenter has written.
func (d *document) remove(version int64) error {
	d.problem = ""
	if err := d.saveDeleted(version); err != nil {
		return err
	}
	return d.replace(revision{version: version, at: version})
}

// rendering is what the presenters have made of a message. It has no pages if the message could not be rendered.
type rendering struct {
	revision
	problem string
	// shown and withheld name what can be taken down while the document stays: dependencies, copies of them, and its recipes.
	shown    []string
	withheld map[string]bool
	// expires is when something that its pages show may no longer be shown, or zero.
	expires time.Time
}

// render renders a story, and records any failure as the result's problem. It returns an error only when ctx ends.
func (o *Output) render(ctx context.Context, s *story.Story, memory *budget.Lease) (result rendering, err error) {
	result = rendering{revision: revision{version: s.Message.Version, vanishes: s.Status == http.StatusNotFound}}
	result.shown, result.withheld = shownAndWithheld(s)
	made, err := o.renderer.render(ctx, s, memory)
	result.pages, result.backlinks = made.claims, made.backlinks
	result.expires = made.expires
	result.problem = fmt.Sprintf("%.1000s", strings.Join(made.warnings, "; "))
	if err != nil {
		result.problem = fmt.Sprintf("%.1000s", err)
	}
	if result.problem != "" && ctx.Err() == nil {
		about := logrus.Fields{"uuid": s.Message.UUID, "transaction_id": s.Message.Headers.Get(model.HeaderRequestID)}
		o.env.Log.WithFields(about).WithField(logrus.ErrorKey, result.problem).
			Warn("A document's pages could not be made as it was written")
	}
	return result, ctx.Err()
}

// show stores a rendering, and publishes it unless an outside presenter has written a later version. If the rendering has no pages, the
// last good pages stay, unless they show something that is now withheld.
func (d *document) show(result rendering, at int64) error {
	next := result.revision
	next.at = at
	hasExpired := !d.expires.IsZero() && !d.expires.After(time.Now())
	next.withdraws = hasExpired || result.takesBack(strings.Fields(d.shows))
	publish := result.version >= d.version && (len(result.pages) > 0 || next.withdraws)
	d.problem = result.problem
	if publish {
		d.shows = strings.Join(result.shown, " ")
	}
	if publish || hasExpired {
		d.expires = result.expires
		output.ApplyAgain(d.tx, name, d.id, d.expires)
	}
	if err := d.saveRendering(result); err != nil || !publish {
		return err
	}
	next.kept = slices.DeleteFunc(slices.Clone(d.claims), func(c claim) bool {
		return !c.live() || !c.outside || c.version < result.version
	})
	return d.replace(next)
}

// teaserOnly is listed in a rendering's shown if its pages leave out paid text.
const teaserOnly = "teaser"

// takesBack reports whether the last good pages show anything that may no longer be shown. shown lists what they show.
func (r rendering) takesBack(shown []string) bool {
	becomesPaid := slices.Contains(r.shown, teaserOnly) && !slices.Contains(shown, teaserOnly)
	return becomesPaid || slices.ContainsFunc(shown, func(name string) bool { return r.withheld[name] })
}

// shownAndWithheld lists what a story's pages show, and what they must not. It reads the message's state, since the
// trigger names only one cause of many.
func shownAndWithheld(s *story.Story) (shown []string, withheld map[string]bool) {
	withheld = map[string]bool{}
	for _, dependency := range model.ParseDependencies(s.Message.Dependencies).All() {
		id := string(dependency.UUID)
		switch {
		case dependency.Status == model.StatusOK:
			shown = append(shown, id)
		case dependency.Status == model.StatusWithheld || dependency.Removed:
			withheld[id], withheld["copy:"+id] = true, true
		case dependency.Status == model.StatusMissing:
			withheld[id] = true
			shown = append(shown, "copy:"+id)
		}
	}
	if len(s.Recipes()) > 0 {
		shown = append(shown, "recipes")
	} else {
		written, _ := s.Message.Content.Recipes(s.Message.UUID)
		withheld["recipes"] = len(written) > 0
	}
	if s.IsKeptBack() {
		shown = append(shown, teaserOnly)
	}
	slices.Sort(shown)
	return slices.Compact(shown), withheld
}
