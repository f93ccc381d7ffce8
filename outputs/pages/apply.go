package pages

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"post-publication-combiner/internal/buffers"
	"post-publication-combiner/internal/output"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story"
)

const (
	// unstoredBytes bounds the large pages that are being made, or that wait for their commits.
	unstoredBytes = 16 << 20
	leaseLife     = 2 * time.Second
)

// Apply renders a message. One that cannot be rendered is stored too, so that a mended presenter catches up with it.
func (o *Output) Apply(ctx context.Context, message *model.Message) (output.Change, error) {
	s := o.env.Story(message)
	if !s.IsOnSite() {
		return o.changeOf(message.UUID, func(d *document) error { return d.remove(message.Version) }), nil
	}
	result, release, err := o.render(ctx, s)
	if err != nil {
		return nil, err
	}
	result.source = sourceOf(message)
	return func(tx sqldb.Querier) error {
		defer release()
		added, err := o.add(tx, message.UUID, result)
		if added || err != nil {
			return err
		}
		return o.changeOf(message.UUID, func(d *document) error { return d.show(result, message.Version) })(tx)
	}, nil
}

// sourceOf is what rendering needs of a message, compressed. internalContent is never stored.
func sourceOf(message *model.Message) []byte {
	public := rawjson.ObjectOf(message.Body).Without("internalContent").Append(buffers.Get(len(message.Body)))
	defer buffers.Put(public)
	return compress(public)
}

// add publishes a document that has no row yet, in fewer statements than show. It does nothing for any other.
func (o *Output) add(tx sqldb.Querier, id model.UUID, result rendering) (added bool, err error) {
	if len(result.pages) == 0 {
		return false, nil
	}
	d := &document{output: o, tx: tx, id: id, problem: result.problem, shows: strings.Join(result.shown, " ")}
	added, err = d.insertRendering(result)
	if !added {
		return false, err
	}
	result.at = result.version
	if err := d.replace(result.revision); err != nil {
		return false, err
	}
	return true, d.report()
}

// remove needs no presenter, and outranks whatever version an outside presenter has written.
func (d *document) remove(version int64) error {
	d.problem = ""
	if err := d.saveDeleted(version); err != nil {
		return err
	}
	return d.replace(revision{version: version, at: version})
}

// rendering is what some presenters have made of a message. It has no pages where the message could not be used.
type rendering struct {
	revision
	presenters int64
	source     []byte
	problem    string
	// shown and withheld name what can be taken down while the document stays: dependencies, copies of them, and its recipes.
	shown    []string
	withheld map[string]bool
	// expires is when something that its pages show may no longer be shown, or zero.
	expires time.Time
}

// render fails only when ctx ends. Large pages keep their share of the budget until release is called, which should
// be once they are stored. The change of a message that has been overtaken is never run, so the share also lapses.
func (o *Output) render(ctx context.Context, s *story.Story) (result rendering, release func(), err error) {
	endTurn, err := o.turns.Take(ctx, len(s.Message.Body))
	if err != nil {
		return result, nil, err
	}
	defer endTurn()
	lease := o.unstored.Lease()
	result.revision = revision{version: s.Message.Version, vanishes: s.Status == http.StatusNotFound}
	result.presenters = o.renderer.fingerprint
	result.shown, result.withheld = shownAndWithheld(s)
	made, err := o.renderer.render(ctx, s, lease)
	lapse := time.AfterFunc(leaseLife, lease.Release)
	release = func() {
		lapse.Stop()
		lease.Release()
	}
	result.pages, result.backlinks = made.claims, made.backlinks
	result.expires = made.expires
	result.problem = fmt.Sprintf("%.1000s", strings.Join(made.flaws, "; "))
	if err != nil {
		result.problem = fmt.Sprintf("%.1000s", err)
	}
	if result.problem != "" && ctx.Err() == nil {
		about := logrus.Fields{"uuid": s.Message.UUID, "transaction_id": s.Message.Headers.Get(model.HeaderRequestID)}
		o.env.Log.WithFields(about).WithField(logrus.ErrorKey, result.problem).Warn("A document's pages could not be made as it was written")
	}
	return result, release, ctx.Err()
}

// show stores a rendering, and publishes it except where an outside presenter has written the same version or a later one.
// Without pages it leaves the last good ones, unless those show what is now withheld.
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
	}
	if err := d.saveRendering(result); err != nil || !publish {
		return err
	}
	next.kept = slices.DeleteFunc(slices.Clone(d.claims), func(c claim) bool { return !c.live() || !c.outside || c.version < result.version })
	return d.replace(next)
}

// teaserOnly is among what pages show where they have no paid text.
const teaserOnly = "teaser"

// takesBack reports whether the last good pages, which show some things, have anything that may no longer be shown.
func (r rendering) takesBack(shown []string) bool {
	becomesPaid := slices.Contains(r.shown, teaserOnly) && !slices.Contains(shown, teaserOnly)
	return becomesPaid || slices.ContainsFunc(shown, func(name string) bool { return r.withheld[name] })
}

// shownAndWithheld reads the message's state and not its trigger, which names one cause of many.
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
