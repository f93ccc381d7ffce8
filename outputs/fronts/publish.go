package fronts

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/search"
	"post-publication-combiner/outputs/site"
)

// pressTimeout ends a pressing that waits for a bucket or a database that has stopped answering.
const pressTimeout = 15 * time.Second

// pressing is one try at a target, and what comes of it.
type pressing struct {
	target
	token   int64
	started time.Time
	// urgent is set where a removal waits for it.
	urgent bool
	// writeInDoubt is set where the last write was not seen to end, and everInDoubt where that has ever been so.
	writeInDoubt, everInDoubt bool

	// front is nil where it has been removed.
	front    *pressedFront
	problems []problem
	// next is the pause before the next pressing.
	next time.Duration
	// written is set once the file has been replaced, and removal where readers may no longer get the old one.
	written, removal bool
}

// pressJob presses a front, and keeps the job as its timer.
func (o *Output) pressJob(ctx context.Context, job *queue.Job) error {
	ctx, cancel := context.WithTimeout(ctx, pressTimeout)
	defer cancel()
	p := &pressing{target: target{job.Key, live}, token: sqldb.Token(), started: time.Now(), urgent: job.Priority == queue.Urgent}
	if job.Kind == draft.kind() {
		p.stage = draft
	}
	last, err := readPressState(o.db.Read(ctx), p.target)
	if last.free.After(p.started) && !p.urgent {
		job.Again(p.started.Add(min(last.free.Sub(p.started), spacing)), queue.Normal)
		return nil
	}
	if err == nil {
		err = o.publish(ctx, p)
	}
	if err == nil {
		err = o.db.Write(ctx, func(tx sqldb.Querier) error { return o.finish(tx, p) })
	}
	o.presses.WithLabelValues(string(p.stage), p.outcome(err)).Inc()
	if err == nil && p.next == 0 {
		job.Again(p.started.Add(spacing), queue.Normal)
	} else if err == nil && p.front != nil {
		job.Again(time.Now().Add(p.next), queue.Routine)
	}
	return err
}

func (p *pressing) outcome(err error) string {
	if err != nil {
		return "failed"
	} else if p.written {
		return "written"
	}
	return "unchanged"
}

// publish keeps an older pressing from ever replacing a newer one, by the order of three steps: read the file; record,
// while it still has the token, that a write begins; write on the condition that the file is unchanged.
// Whoever takes over from a write that has begun writes in any case, so the late writer's condition fails.
// For the same reason such a front is never deleted, but marked as removed: "no file" must not come true again.
func (o *Output) publish(ctx context.Context, p *pressing) error {
	if err := o.db.Write(ctx, p.takeToken); err != nil {
		return err
	}
	old, err := o.read(ctx, p.key())
	if err != nil {
		return err
	}
	previous := new(pressedFront)
	_ = json.Unmarshal(old.body, previous) // What cannot be read differs.
	change, err := o.compose(ctx, p, previous)
	if err != nil {
		return err
	}
	front := p.front
	if front == nil && p.everInDoubt {
		front = &pressedFront{ID: p.path, FrontProperties: jsontext.Value("{}"), Removed: true}
	}
	body, err := encode(front, previous.WrittenAt)
	if err != nil {
		return err
	}
	write := p.writeInDoubt || !bytes.Equal(body, old.body) || (body == nil) != (old.body == nil)
	if write || change.differs {
		err = o.db.Write(ctx, func(tx sqldb.Querier) error { return o.begin(tx, p, change, write) })
	}
	if err == nil && change.widened {
		err = o.checkForMissedChanges(ctx, p, change)
	}
	if err != nil || !write {
		return err
	}
	p.removal, err = o.isRemoval(ctx, previous, p)
	if err != nil {
		return err
	}
	body, err = encode(front, time.Now().UTC())
	if err == nil {
		err = o.swap(ctx, old, body)
	}
	p.written = err == nil
	return err
}

// compose presses the front in memory.
func (o *Output) compose(ctx context.Context, p *pressing, previous *pressedFront) (sourcesChange, error) {
	changes, changesErr := countChanges(o.db.Read(ctx))
	encoded, definitionErr := definitionOf(o.db.Read(ctx), p.path)
	last, err := readSources(o.db.Read(ctx), p.target)
	if err := cmp.Or(changesErr, definitionErr, err); err != nil {
		return sourcesChange{}, err
	}
	press := press{reader: o.newReader(p.target, last), previous: previous, urgent: p.urgent}
	var d definition
	if encoded != "" {
		err = json.Unmarshal([]byte(encoded), &d)
		if err == nil {
			p.front, err = press.front(ctx, &d)
		}
		if err != nil {
			return sourcesChange{}, err
		}
	}
	p.problems = press.problems
	p.next = o.timer(p.path, d.Front)
	change, err := press.sources.since(last)
	change.changesBefore = changes
	switch {
	case press.bucketFailed || press.hiding:
		p.next = 0
	case press.draftsFailed:
		p.next = draftsRetry
	case press.embedsFailed:
		p.next = embedLife
	}
	return change, err
}

// checkForMissedChanges asks for another pressing where a change was followed up before this one's new sources were stored.
func (o *Output) checkForMissedChanges(ctx context.Context, p *pressing, change sourcesChange) error {
	changes, err := countChanges(o.db.Read(ctx))
	if changes != change.changesBefore {
		p.next = 0
	}
	return err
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
func (o *Output) begin(tx sqldb.Querier, p *pressing, change sourcesChange, write bool) error {
	held, err := p.setWriting(tx, write)
	if !held {
		return cmp.Or(err, errors.New("another replica has taken over"))
	} else if !change.differs {
		return nil
	}
	return saveSources(o.db, tx, p.target, change)
}

// isRemoval reports whether the previous file shows what may no longer be served: a front or a story that has gone.
func (o *Output) isRemoval(ctx context.Context, previous *pressedFront, p *pressing) (bool, error) {
	if p.stage != live || p.urgent || p.writeInDoubt || p.front == nil || p.front.hidden() {
		return true, nil
	}
	kept := slices.Sorted(slices.Values(p.front.stories()))
	dropped, err := o.index.Stories(ctx, slices.DeleteFunc(previous.stories(), func(id model.UUID) bool {
		_, stays := slices.BinarySearch(kept, id)
		return stays
	}))
	return slices.ContainsFunc(slices.Collect(maps.Values(dropped)), func(story search.Story) bool { return story.Absence != "" }), err
}

func (o *Output) finish(tx sqldb.Querier, p *pressing) error {
	problems, err := json.Marshal(p.problems, lenient)
	if err == nil {
		err = p.saveOutcome(tx, problems)
	}
	if err != nil || !p.written || p.stage != live {
		return err
	}
	paths := []string{"/api/fronts/" + p.path, site.FrontsURL + p.path}
	if o.frame.Origin != "" {
		paths = append(paths, feedsURL+p.path+".atom")
	}
	if p.path == o.home {
		paths = append(paths, site.FrontsURL)
	}
	for _, path := range paths {
		if err := o.frame.Purge(tx, o.env.CDN, path, p.removal); err != nil {
			return err
		}
	}
	return nil
}
