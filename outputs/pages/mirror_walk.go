package pages

import (
	"cmp"
	"context"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/site"
)

// The walk queues every path that has ever been claimed, when the mirror is switched on or its look changes.
// Every replica restarts a walk that follows other settings than its own, since it writes other files, or none.

const (
	walkPoll  = time.Second
	walkBatch = 500
	// walkSettling is how long after a restart the walk starts once more. By then the last replica with other settings
	// has either gone or restarted it again.
	walkSettling = 15 * time.Second
	walkEnded    = -1
)

// walk is the row of page_mirror.
type walk struct {
	look, after int64
	repeatAt    time.Time
}

// mirrorLook covers all but the stored pages that decides what the files are. It is 0 without a mirror.
func (o *Output) mirrorLook() (int64, error) {
	if !o.mirror {
		return 0, nil
	}
	sample := page{BasePath: "/sample", HTML: `<a href="` + site.DocumentURL("/sample") + `"><a href="` + site.DocumentURL("/") + `">`}
	document, err := sample.document(o.renderer.frame)
	inputs := [][]byte{o.renderer.frame.WithPolicy(document), []byte(o.renderer.frame.AllLabels())}
	for _, file := range o.files {
		inputs = append(inputs, []byte(file.Path), file.Body)
	}
	return int64(model.DigestOf(inputs...)), err
}

// walkMirror takes one step. It keeps few jobs waiting, so the queue stays short however many pages there are.
func (o *Output) walkMirror(ctx context.Context) (more bool, err error) {
	q := o.env.DB.Read(ctx)
	look, lookErr := o.look()
	last, err := loadWalk(q)
	if err := cmp.Or(lookErr, err); err != nil {
		return false, err
	}
	next := last
	switch {
	case last.look != look:
		next = walk{look: look, repeatAt: time.Now().Add(walkSettling)}
	case !o.mirror:
		return false, nil
	case !last.repeatAt.IsZero() && time.Now().After(last.repeatAt):
		next = walk{look: look}
	case last.after == walkEnded:
		return false, nil
	}
	var jobs []queue.Job
	if o.mirror {
		waiting, err := o.env.Queue.Total(ctx, fileKind)
		if err == nil && waiting.Count < walkBatch {
			jobs, next.after, err = o.walkJobs(q, next.after)
		}
		if err != nil {
			return false, err
		}
	}
	if next == last {
		return false, nil
	}
	return jobs != nil, o.env.DB.WriteMany(ctx, func(tx sqldb.Querier) error {
		if saved, err := saveWalk(tx, last, next); !saved {
			return err
		}
		return queue.AddIn(tx, jobs...)
	})
}

func (o *Output) walkJobs(q sqldb.Querier, after int64) (jobs []queue.Job, last int64, err error) {
	if after == 0 {
		for _, address := range o.fixedFiles() {
			jobs = append(jobs, queue.Job{Kind: indexKind, Key: address})
		}
	}
	claims, err := listClaimsAfter(q, after, walkBatch)
	last = walkEnded
	for _, c := range claims {
		jobs = append(jobs, queue.Job{Kind: fileKind, Key: c.path, Priority: queue.Routine})
		if c.alias() != "" {
			jobs = append(jobs, queue.Job{Kind: fileKind, Key: c.alias(), Priority: queue.Routine})
		}
		last = c.id
	}
	return jobs, last, err
}

// unwalked is about how many paths the walk has yet to queue, and at least one until it has ended.
func (o *Output) unwalked(q sqldb.Querier) (int, error) {
	if !o.mirror {
		return 0, nil
	}
	look, lookErr := o.look()
	w, walkErr := loadWalk(q)
	newest, err := newestClaim(q)
	err = cmp.Or(lookErr, walkErr, err)
	switch {
	case w.look != look:
		return int(newest) + 1, err
	case w.after != walkEnded:
		return int(max(newest-w.after, 0)) + 1, err
	}
	return 0, err
}
