package fronts

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/search"
	"post-publication-combiner/outputs/site"
)

// databaseTimeout is how long a reader waits for the database, before the pressed file alone has to do.
const databaseTimeout = time.Second

// answer is a pressed file in one variant, ready to be sent.
type answer struct {
	*web.Encoded
	// pressedAt is that of the pressing before the file was read. It is zero where a write was under way.
	pressedAt time.Time
	digest    model.Digest
	// stories are those in the file, and cut those of them that the answer leaves out.
	stories, cut []model.UUID
}

func (a answer) size() int { return a.Size() + 64*len(a.stories) }

func (o *Output) serve(w http.ResponseWriter, r *http.Request, path string, v variant) error {
	gzipped := web.AcceptsGzip(r)
	encoding := " identity "
	if gzipped {
		encoding = " gzip "
	}
	ctx, cancel := context.WithTimeout(r.Context(), databaseTimeout)
	defer cancel()
	t := target{path, v.stage}
	a, err := o.answers.Get(ctx, string(v.stage)+v.contentType+encoding+path, func(ctx context.Context, earlier answer) (answer, error) {
		return o.refresh(ctx, t, v, gzipped, earlier)
	})
	if err != nil && !errors.Is(err, errNoFront) { // Nothing is removed while the database is away.
		a, err = o.load(r.Context(), t, v, gzipped, answer{}, nil)
	}
	if err != nil {
		return err
	}
	return o.env.Outflow.Serve(w, r, a.Encoded)
}

// refresh asks about removals first, so that one which has ended by then has left the file that it goes on to check.
func (o *Output) refresh(ctx context.Context, t target, v variant, gzipped bool, earlier answer) (answer, error) {
	removing, err := o.isRemoving(ctx, t.stage)
	if err != nil {
		return answer{}, err
	}
	state, err := readPressState(o.db.Read(ctx), t)
	if err != nil {
		return answer{}, err
	}
	var removed func([]model.UUID) ([]model.UUID, error)
	if removing {
		removed = func(ids []model.UUID) ([]model.UUID, error) { return o.removedOf(ctx, ids) }
	}
	sameFile := !state.writing && !earlier.pressedAt.IsZero() && earlier.pressedAt.Equal(state.pressedAt)
	if sameFile && !removing && len(earlier.cut) == 0 {
		return earlier, nil
	} else if sameFile && removing {
		cut, err := removed(earlier.stories)
		if err != nil || slices.Equal(cut, earlier.cut) {
			return earlier, err
		}
	}
	a, err := o.load(ctx, t, v, gzipped, earlier, removed)
	a.pressedAt = state.pressedAt
	if state.writing {
		a.pressedAt = time.Time{}
	}
	return a, err
}

// isRemoving reports whether some removal has yet to reach a pressed file. Each of these jobs adds the next before it ends.
func (o *Output) isRemoving(ctx context.Context, s stage) (bool, error) {
	if s != live {
		return false, nil
	}
	removing, err := o.env.IsRemoving(ctx, search.Name)
	if removing || err != nil {
		return removing, err
	}
	return o.env.Queue.AnyUrgent(ctx, search.ChangeKind, live.kind())
}

// removedOf lists, sorted, those of some stories that a file from before their removal may not show.
func (o *Output) removedOf(ctx context.Context, ids []model.UUID) ([]model.UUID, error) {
	hidden, err := o.index.Hidden(ctx, ids...)
	if err != nil {
		return nil, err
	}
	removed, err := o.env.Removed(ctx, ids...)
	removed = slices.AppendSeq(removed, maps.Keys(hidden))
	slices.Sort(removed)
	return slices.Compact(removed), err
}

// load reads the pressed file, and leaves out the stories that removed lists, unless that is nil.
func (o *Output) load(
	ctx context.Context, t target, v variant, gzipped bool, earlier answer, removed func([]model.UUID) ([]model.UUID, error),
) (a answer, err error) {
	file, err := o.read(ctx, t.key())
	if err != nil {
		return a, err
	} else if file.body == nil {
		return a, errNoFront
	}
	a.digest = model.DigestOf(file.body)
	if a.digest == earlier.digest && removed == nil && len(earlier.cut) == 0 {
		return earlier, nil
	}
	var front pressedFront
	if err := json.Unmarshal(file.body, &front); err != nil {
		return a, err
	} else if front.Removed || v.stage == live && front.hidden() {
		return a, errNoFront
	}
	a.stories = front.stories()
	if removed != nil {
		a.cut, err = removed(a.stories)
	}
	if err != nil {
		return a, err
	}
	page := web.Resource{ContentType: v.contentType, CacheControl: v.cacheControl, Body: file.body}
	front.drop(a.cut)
	switch {
	case v.contentType == site.HTMLType:
		page.Policy = o.policyOf(&front)
		page.Body, err = o.render(&front, v.stage)
	case v.contentType == site.FeedType:
		page.Body, err = o.renderFeed(&front)
	case len(a.cut) > 0:
		page.Body, err = encode(&front, front.WrittenAt)
	}
	a.Encoded = page.Encode(gzipped)
	return a, err
}
