package pages

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/klauspost/compress/s2"
	"github.com/sirupsen/logrus"

	"post-publication-combiner/internal/output"
	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
)

// Apply renders a message. One that cannot be rendered is stored too, so that a mended presenter catches up with it.
func (o *Output) Apply(_ context.Context, message *model.Message) (output.Change, error) {
	if message.Deleted || message.Content == nil {
		return o.changeOf(message.UUID, func(d *document) error { return d.remove(message.Version) }), nil
	}
	members, err := rawjson.ParseObject(message.Body)
	if err != nil {
		return nil, output.Reject(err)
	}
	result := o.render(message, s2.Encode(nil, members.Without("internalContent").Append(nil)))
	return o.changeOf(message.UUID, func(d *document) error { return d.show(result, message.Version) }), nil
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
	version, presenters int64
	source              []byte
	pages               []claim
	problem             string
	// shown and withheld name what can be taken down while the document stays: dependencies, by UUID, and its recipes.
	shown, withheld []string
}

func (o *Output) render(message *model.Message, source []byte) rendering {
	o.turns <- struct{}{}
	defer func() { <-o.turns }()
	result := rendering{version: message.Version, presenters: o.renderer.fingerprint, source: source}
	result.shown, result.withheld = shownAndWithheld(message)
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
	withdraws := slices.ContainsFunc(strings.Fields(d.shows), func(name string) bool { return slices.Contains(result.withheld, name) })
	publish := result.version >= d.version && (len(result.pages) > 0 || withdraws)
	d.problem = result.problem
	if publish {
		d.shows = strings.Join(result.shown, " ")
	}
	if err := d.saveRendering(result); err != nil || !publish {
		return err
	}
	kept := slices.DeleteFunc(slices.Clone(d.claims), func(c claim) bool { return !c.live() || !c.outside || c.version < result.version })
	return d.replace(revision{version: result.version, at: at, pages: result.pages, kept: kept, withdraws: withdraws})
}

// shownAndWithheld reads the message's state and not its trigger, which names one cause of many.
func shownAndWithheld(message *model.Message) (shown, withheld []string) {
	for _, dependency := range model.ParseDependencies(message.Dependencies).All() {
		switch dependency.Status {
		case model.StatusOK:
			shown = append(shown, string(dependency.UUID))
		case model.StatusWithheld:
			withheld = append(withheld, string(dependency.UUID))
		}
	}
	if len(message.Recipes) > 0 {
		shown = append(shown, "recipes")
	} else if written, _ := message.Content.Recipes(message.UUID); len(written) > 0 {
		withheld = append(withheld, "recipes")
	}
	slices.Sort(shown)
	return slices.Compact(shown), withheld
}
