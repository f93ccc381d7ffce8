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

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/search"
	"post-publication-combiner/outputs/site"
)

const (
	// pressTimeout ends a pressing that waits for a bucket or a database that has stopped answering.
	pressTimeout = 15 * time.Second
	// frontCopies is about how many times a pressed file is in memory while it is pressed again, or rendered.
	frontCopies = 4
)

// pressing is one attempt to press a target, and its result.
type pressing struct {
	target
	token   int64
	started time.Time
	// urgent is set if a removal waits for the pressing.
	urgent bool
	// writeUnconfirmed is set if the last write was not seen to end, and everUnconfirmed if that has ever happened.
	writeUnconfirmed, everUnconfirmed bool

	// front is nil if the front has been removed from the config.
	front    *pressedFront
	problems []problem
	// next is the pause before the next pressing.
	next time.Duration
	// writes is set if the file is to be replaced, and removal if readers may no longer be served the old file.
	writes, removal bool
}

// pressFront presses a front, and keeps its mark as the front's timer.
func (o *Output) pressFront(ctx context.Context, s stage, mark *queue.Job, memory *budget.Lease) (bucket.Update, error) {
	ctx, cancel := context.WithTimeout(ctx, pressTimeout)
	defer cancel()
	p := &pressing{target: target{mark.Key, s}, token: sqldb.Token(), started: time.Now(), urgent: mark.Priority == queue.Urgent}
	ended := func(err error) {
		o.presses.WithLabelValues(string(s), p.outcome(err)).Inc()
		switch {
		case err != nil:
		case p.next == 0:
			mark.Again(p.started.Add(spacing), queue.Normal)
		case p.front != nil:
			mark.Again(time.Now().Add(p.next), queue.Routine)
		}
	}
	last, err := readPressState(o.db.Read(ctx), p.target)
	if err != nil {
		ended(err)
		return bucket.Update{}, err
	}
	if last.free.After(p.started) && !p.urgent {
		mark.Again(p.started.Add(min(last.free.Sub(p.started), spacing)), queue.Normal)
		return bucket.Update{}, nil
	}
	files, err := o.prepare(ctx, p, memory)
	if err != nil {
		ended(err)
		return bucket.Update{}, err
	}
	return bucket.Update{Files: files, Written: func(tx sqldb.Querier) error { return o.finish(tx, p) }, Ended: ended}, nil
}

func (p *pressing) outcome(err error) string {
	if err != nil {
		return "failed"
	} else if p.writes {
		return "written"
	}
	return "unchanged"
}

// prepare returns the front's new file, or none if the bucket has it already. Three steps, in this order, keep an older pressing from ever
// replacing a newer pressing's file: read the file; record that a write begins, provided that this pressing still has the token; and write
// the file on the condition that it is unchanged.
//
// A pressing that takes over from a write that has begun always writes, so that the late writer's condition fails. For the same reason such
// a front's file is never deleted, but marked as removed: the condition "no file" must not come true again.
func (o *Output) prepare(ctx context.Context, p *pressing, memory *budget.Lease) ([]bucket.File, error) {
	if err := o.db.Write(ctx, p.takeToken); err != nil {
		return nil, err
	}
	old, err := o.read(ctx, p.key())
	if err != nil {
		return nil, err
	}
	if err := memory.Grow(ctx, frontCopies*int64(len(old.body))); err != nil {
		return nil, err
	}
	previous := new(pressedFront)
	_ = json.Unmarshal(old.body, previous) // An unreadable file differs from the new front, and is replaced.
	change, err := o.compose(ctx, p, previous)
	if err != nil {
		return nil, err
	}
	front := p.front
	if front == nil && p.everUnconfirmed {
		front = &pressedFront{ID: p.path, FrontProperties: jsontext.Value("{}"), Removed: true}
	}
	body, err := encode(front, previous.WrittenAt)
	if err != nil {
		return nil, err
	}
	differs := !bytes.Equal(body, old.body) || (body == nil) != (old.body == nil)
	p.writes = p.writeUnconfirmed || differs
	if err := o.begin(ctx, p, change); err != nil || !p.writes {
		return nil, err
	}
	p.removal, err = o.isRemoval(ctx, previous, p)
	if err != nil {
		return nil, err
	}
	body, err = encode(front, time.Now().UTC())
	return []bucket.File{old.replacedBy(body)}, err
}

// compose presses the front in memory.
func (o *Output) compose(ctx context.Context, p *pressing, previous *pressedFront) (sourcesChange, error) {
	changes, changesErr := countChanges(o.db.Read(ctx))
	encoded, definitionErr := definitionOf(o.db.Read(ctx), p.path)
	last, err := readSources(o.db.Read(ctx), p.target)
	if err := cmp.Or(changesErr, definitionErr, err); err != nil {
		return sourcesChange{}, err
	}
	press := press{reader: o.newReader(p.target, last, changes), previous: previous, urgent: p.urgent}
	var d definition
	if encoded != "" {
		if err := json.Unmarshal([]byte(encoded), &d); err != nil {
			return sourcesChange{}, err
		}
		p.front, err = press.front(ctx, &d)
		if err != nil {
			return sourcesChange{}, err
		}
	}
	change, err := press.sources.since(last)
	if err != nil {
		return sourcesChange{}, err
	}
	change.changesBefore = changes
	if p.front != nil {
		err = press.dropRemoved(ctx, p.front, change)
	}
	p.problems = press.problems
	p.next = press.pause(o.timer(p.path, d.Front))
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

// begin stores the sources, and notes whether a write is about to be made. It asks for another pressing where a change
// was followed up before this pressing's new sources were stored.
func (o *Output) begin(ctx context.Context, p *pressing, change sourcesChange) error {
	if !p.writes && !change.differs {
		return nil
	}
	err := o.db.Write(ctx, func(tx sqldb.Querier) error {
		held, err := p.setWriting(tx, p.writes)
		if !held {
			return cmp.Or(err, errors.New("another replica has taken over"))
		}
		if !change.differs {
			return nil
		}
		return saveSources(o.db, tx, p.target, change)
	})
	if err != nil {
		return err
	}
	missed, err := o.mayHaveMissed(ctx, change)
	if missed {
		p.next = 0
	}
	return err
}

// mayHaveMissed reports whether something has changed during a pressing that read more than was being watched.
func (o *Output) mayHaveMissed(ctx context.Context, change sourcesChange) (bool, error) {
	if !change.widened {
		return false, nil
	}
	changes, err := countChanges(o.db.Read(ctx))
	return changes != change.changesBefore, err
}

// isRemoval reports whether the previous file shows what may no longer be served: a front, a link to a front,
// an embed or a story that has gone.
func (o *Output) isRemoval(ctx context.Context, previous *pressedFront, p *pressing) (bool, error) {
	isUnseen := p.stage != live || p.front == nil || p.front.hidden()
	if isUnseen || p.urgent || p.writeUnconfirmed {
		return true, nil
	}
	if p.front.lacksSectionOf(previous) || p.front.lacksEmbedOf(previous) {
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
	if err != nil {
		return err
	}
	if err := p.saveOutcome(tx, problems); err != nil || !p.writes || p.stage != live {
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
		o.frame.Purge(tx, o.env.CDN, path, p.removal)
	}
	site.MirrorOf(o.env).MarkFront(tx, p.path, p.removal)
	return nil
}
