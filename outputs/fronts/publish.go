package fronts

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/sirupsen/logrus"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/search"
	"post-publication-combiner/outputs/site"
)

const (
	failureRetry = 2 * time.Second
	draftsRetry  = 5 * time.Second
)

var errClaimLost = errors.New("another replica has taken over")

// pressing is a claim, and what comes of it.
type pressing struct {
	claim
	// front is nil where it has been removed.
	front    *pressedFront
	problems []problem
	next     time.Duration
	// written is set once the file has been replaced, and takenOff where readers may no longer get the old one.
	written, takenOff bool
}

// work presses a claimed front. If it cannot even record its failure, the claim runs out and the front is pressed again.
func (o *Output) work(stopping context.Context, c claim) {
	ctx, release := wait.Grace(stopping, 2*time.Second) // A write that is cut off leaves the front contested.
	defer release()
	limited, cancel := context.WithTimeout(ctx, lease)
	defer cancel()
	p, outcome := &pressing{claim: c}, "unchanged"
	err := o.publish(limited, p)
	if err == nil {
		err = o.db.Write(ctx, func(q sqldb.Querier) error { return o.finish(q, p) })
	}
	if p.written {
		outcome = "written"
	}
	if err != nil {
		outcome, err = "failed", errors.Join(err, o.db.Write(ctx, func(q sqldb.Querier) error {
			_, failed := q.Exec(`UPDATE front_pressings SET free = $4, failure = $5 `+whileClaimed, c.path, string(c.stage), c.token, after(failureRetry), err.Error())
			return failed
		}))
		o.env.Log.WithError(err).WithFields(logrus.Fields{"front": c.path, "stage": c.stage}).Warn("A front was not pressed, and will be tried again")
	}
	o.presses.WithLabelValues(string(c.stage), outcome).Inc()
}

const whileClaimed = `WHERE path = $1 AND stage = $2 AND claim = $3`

// publish keeps an older pressing from ever replacing a newer one, by the order of three steps: read the file; record,
// while the claim still holds, that a write begins; write on the condition that the file is unchanged.
// Whoever takes over from a write that has begun writes in any case, so the late writer's condition fails.
// For the same reason such a front is never deleted, but marked as removed: "no file" must not come true again.
func (o *Output) publish(ctx context.Context, p *pressing) error {
	old, err := o.read(ctx, p.key())
	if err != nil {
		return err
	}
	change, err := o.compose(ctx, p)
	if err != nil {
		return err
	}
	front, previous := p.front, new(pressedFront)
	if front == nil && p.contested {
		front = &pressedFront{ID: p.path, FrontProperties: jsontext.Value("{}"), Removed: true}
	}
	_ = json.Unmarshal(old.body, previous) // What cannot be read differs.
	body, err := encode(front, previous.WrittenAt)
	if err != nil {
		return err
	}
	write := p.abandoned || !bytes.Equal(body, old.body) || (body == nil) != (old.body == nil)
	if write || !change.empty() {
		if err := o.db.Write(ctx, func(q sqldb.Querier) error { return o.begin(q, p.claim, change, write) }); err != nil {
			return err
		}
	}
	if !write {
		return nil
	}
	if p.takenOff, err = o.takenOff(ctx, previous, p); err != nil {
		return err
	}
	if body, err = encode(front, time.Now().UTC()); err == nil {
		err = o.swap(ctx, old, body)
	}
	p.written = err == nil
	return err
}

// compose presses the front in memory.
func (o *Output) compose(ctx context.Context, p *pressing) (sourcesChange, error) {
	d, err := o.definition(ctx, p.path)
	if err != nil {
		return sourcesChange{}, err
	}
	last, err := o.storedSources(ctx, p.target)
	if err != nil {
		return sourcesChange{}, err
	}
	press := press{reader: o.newReader(p.target, last)}
	if p.next = lowPriorityTimer; d != nil {
		if p.front, err = press.front(ctx, d); err != nil {
			return sourcesChange{}, err
		}
		p.problems, p.next = press.problems, o.timer(p.path, d.Front)
	}
	change, err := press.sources.since(last)
	if change.widened || press.bucketFailed {
		p.next = 0 // Once more, with everything watched from the start and every file read.
	} else if press.draftsFailed {
		p.next = draftsRetry
	}
	return change, err
}

func encode(front *pressedFront, writtenAt time.Time) ([]byte, error) {
	if front == nil {
		return nil, nil
	}
	front.WrittenAt = writtenAt
	body, err := json.Marshal(front, lenient)
	if len(body) > maxFileBytes {
		return nil, errTooLarge
	}
	return body, err
}

// begin stores the sources, and notes that a write is about to be made.
func (o *Output) begin(q sqldb.Querier, c claim, change sourcesChange, write bool) error {
	held, err := q.Exec(`UPDATE front_pressings SET writing = $4 `+whileClaimed, c.path, string(c.stage), c.token, write)
	switch {
	case err != nil:
		return err
	case held == 0:
		return errClaimLost
	case change.empty():
		return nil
	}
	return change.save(o.db, q, c.target)
}

// takenOff reports whether the previous file shows what may no longer be served: a front or a story that has gone.
func (o *Output) takenOff(ctx context.Context, previous *pressedFront, p *pressing) (bool, error) {
	if p.stage != live || p.abandoned || p.front == nil || p.front.hidden() {
		return true, nil
	}
	kept := slices.Sorted(slices.Values(p.front.stories()))
	dropped, err := o.index.Stories(ctx, slices.DeleteFunc(previous.stories(), func(id model.UUID) bool {
		_, stays := slices.BinarySearch(kept, id)
		return stays
	}))
	return slices.ContainsFunc(slices.Collect(maps.Values(dropped)), func(story search.Story) bool { return story.Absence != "" }), err
}

func (o *Output) finish(q sqldb.Querier, p *pressing) error {
	problems, err := json.Marshal(p.problems, lenient)
	if err != nil {
		return err
	}
	if _, err := q.Exec(`UPDATE front_pressings SET writing = FALSE, due = CASE WHEN touched THEN $4 ELSE $4 + CAST($5 AS BIGINT) END, free = $6, pressed_at = $4,
		problems = $7, failure = '' `+whileClaimed,
		p.path, string(p.stage), p.token, now(), p.next.Milliseconds(), p.started.Add(spacing).UnixMilli(), string(problems)); err != nil {
		return err
	}
	if p.front == nil {
		if err := forget(q, p.claim); err != nil {
			return err
		}
	}
	if !p.written || p.stage != live {
		return nil
	}
	paths := []string{"/api/fronts/" + p.path, site.HomeURL + p.path}
	if p.path == o.home {
		paths = append(paths, site.HomeURL)
	}
	for _, path := range paths {
		if err := o.env.CDN.Purge(q, path, p.takenOff); err != nil {
			return err
		}
	}
	return nil
}

// forget drops the rows of a removed front, whose watches have gone already.
func forget(q sqldb.Querier, c claim) error {
	gone, err := q.Exec(`DELETE FROM front_pressings `+whileClaimed+` AND NOT touched AND NOT contested`, c.path, string(c.stage), c.token)
	if gone > 0 {
		_, err = q.Exec(`DELETE FROM front_sources WHERE path = $1 AND stage = $2`, c.path, string(c.stage))
	}
	return err
}
