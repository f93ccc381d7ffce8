package fronts

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/site"
)

// databaseTimeout is how long a reader waits for the database, before the answer is made from the pressed file alone.
const databaseTimeout = time.Second

// answer is a pressed file in one variant, ready to be sent.
type answer struct {
	*web.Encoded
	// pressedAt is the time of the last pressing before the file was read. It is zero if a write was under way.
	pressedAt time.Time
	digest    model.Digest
	stories   []model.UUID
	// corrections is nil unless the answer was made during a removal.
	corrections corrections
}

func (a answer) size() int { return a.Size() + 64*len(a.stories) + 256*len(a.corrections) }

// serve sends the front at a path in one variant. It keeps the encoded answer in a cache, and checks that answer against the database.
// If the check fails or takes longer than databaseTimeout, serve sends the pressed file as it is, without corrections for removals.
func (o *Output) serve(w http.ResponseWriter, r *http.Request, path string, v variant) error {
	gzipped := web.AcceptsGzip(r)
	encoding := " identity "
	if gzipped {
		encoding = " gzip "
	}
	ctx, cancel := context.WithTimeout(r.Context(), databaseTimeout)
	defer cancel()
	t := target{path, v.stage}
	cacheKey := string(v.stage) + v.contentType + encoding + path
	a, err := o.answers.Get(ctx, cacheKey, func(ctx context.Context, earlier answer) (answer, error) {
		return o.refresh(ctx, t, v, gzipped, earlier)
	})
	if err != nil && !errors.Is(err, errNoFront) {
		const removing = false // No removal can begin while the database is down.
		a, err = o.load(r.Context(), t, v, gzipped, answer{}, removing)
	}
	if err != nil {
		return err
	}
	return o.env.Outflow.Serve(w, r, a.Encoded)
}

// refresh returns the earlier answer if it is still right, and otherwise a new answer. It asks about removals before it looks at the file,
// so that a removal which has ended by then has already left the file.
func (o *Output) refresh(ctx context.Context, t target, v variant, gzipped bool, earlier answer) (answer, error) {
	removing, err := o.awaitsPressing(ctx, t.stage)
	if err != nil {
		return answer{}, err
	}
	state, err := readPressState(o.db.Read(ctx), t)
	if err != nil {
		return answer{}, err
	}
	sameFile := !state.writing && !earlier.pressedAt.IsZero() && earlier.pressedAt.Equal(state.pressedAt)
	if sameFile && !removing && earlier.corrections == nil {
		return earlier, nil
	}
	if sameFile && removing && earlier.corrections != nil {
		all, err := o.correctionsFor(ctx, earlier.stories)
		if err != nil || maps.Equal(all, earlier.corrections) {
			return earlier, err
		}
	}
	a, err := o.load(ctx, t, v, gzipped, earlier, removing)
	a.pressedAt = state.pressedAt
	if state.writing {
		a.pressedAt = time.Time{}
	}
	return a, err
}

// awaitsPressing reports whether some removal has yet to reach a live pressed file.
func (o *Output) awaitsPressing(ctx context.Context, s stage) (bool, error) {
	if s != live {
		return false, nil
	}
	removing, err := o.isRemoving(ctx)
	if removing || err != nil {
		return removing, err
	}
	return o.env.Queue.AnyUrgent(ctx, live.kind())
}

// parsePressed returns errNoFront where readers of a stage may not see the file's front.
func parsePressed(body []byte, s stage) (*pressedFront, error) {
	if body == nil {
		return nil, errNoFront
	}
	front := new(pressedFront)
	if err := json.Unmarshal(body, front); err != nil {
		return nil, err
	}
	if front.Removed || s == live && front.hidden() {
		return nil, errNoFront
	}
	return front, nil
}

// load reads the pressed file, and corrects it during a removal.
func (o *Output) load(ctx context.Context, t target, v variant, gzipped bool, earlier answer, removing bool) (a answer, err error) {
	file, err := o.read(ctx, t.key())
	if err != nil {
		return a, err
	}
	a.digest = model.DigestOf(file.body)
	isSameFile := file.body != nil && a.digest == earlier.digest
	if isSameFile && !removing && earlier.corrections == nil {
		return earlier, nil
	}
	front, err := parsePressed(file.body, v.stage)
	if err != nil {
		return a, err
	}
	a.stories = front.stories()
	if removing {
		a.corrections, err = o.correctionsFor(ctx, a.stories)
		if err != nil {
			return a, err
		}
	}
	changed := front.correct(a.corrections)
	page := web.Resource{ContentType: v.contentType, CacheControl: v.cacheControl, Body: file.body}
	switch {
	case v.contentType == site.HTMLType:
		page.Policy = o.policyOf(front)
		page.Body, err = o.render(o.frame, front, v.stage)
	case v.contentType == site.FeedType:
		page.Body, err = o.renderFeed(front)
	case len(changed) > 0:
		page.Body, err = encode(front, front.WrittenAt)
	}
	a.Encoded = page.Encode(gzipped)
	return a, err
}
