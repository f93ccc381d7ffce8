package fronts

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/internal/web"
)

const (
	// editKind follows up an edit, by the file's key, in case its writer has died or could not tell whether it had written.
	editKind queue.Kind = "front-edit"
	// editTimeout bounds an edit, so that its job can be due after it.
	editTimeout = 10 * time.Second
)

// input is an editors' file as it was read. collection is nil for the config.
type input struct {
	file
	collection *collection
}

// readInput reads an editors' file. It brings a collection's state up to date with the file, so that no edit misses the start of a draft.
// It returns bucket.ErrReplaced if someone else has stored a different state meanwhile.
func (o *Output) readInput(ctx context.Context, key string) (input, error) {
	if key == configKey {
		file, err := o.read(ctx, key)
		return input{file: file}, err
	}
	id := collectionID(key)
	states, err := readCollectionStates(ctx, o.db, id)
	if err != nil {
		return input{}, err
	}
	file, err := o.read(ctx, key)
	if err != nil {
		return input{}, err
	}
	c := parseCollection(id, states[id], file.body)
	stored, err := o.newResolver().track(ctx, c)
	if !stored {
		return input{}, cmp.Or(err, bucket.ErrReplaced)
	}
	return input{file, c}, err
}

// change gives the body that an input file is to have. The old body is nil where there is no file.
type change func(old input) ([]byte, error)

// edit replaces an input file with what a change makes of it, and queues the fronts that use it.
func (o *Output) edit(w http.ResponseWriter, r *http.Request, key string, change change) error {
	// A caller who hangs up must not leave the edit half done.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), editTimeout)
	defer cancel()
	job := queue.Job{Kind: editKind, Key: key, Distinct: true, Priority: queue.Routine, Due: time.Now().Add(editTimeout + time.Second)}
	if err := o.env.Queue.Add(ctx, job); err != nil {
		return err
	}
	body, err := o.replace(ctx, r, key, change)
	if err != nil {
		return err
	}
	if err := o.followEdit(ctx, &job); err != nil {
		o.env.Log.WithError(err).Warn("The fronts of an edit will be pressed late")
	}
	if body != nil {
		w.Header().Set("ETag", web.ETagOf(body))
	}
	return web.NoContent(w, nil)
}

func (o *Output) replace(ctx context.Context, r *http.Request, key string, change change) ([]byte, error) {
	for pause := wait.NewBackoff(); ; {
		body, err := o.tryReplace(ctx, r, key, change)
		if !errors.Is(err, bucket.ErrReplaced) || !pause.Sleep(ctx) {
			return body, err
		}
	}
}

func (o *Output) tryReplace(ctx context.Context, r *http.Request, key string, change change) ([]byte, error) {
	old, err := o.readInput(ctx, key)
	if err != nil {
		return nil, err
	}
	if !web.PreconditionsHold(r, old.body) {
		return nil, web.Errorf(http.StatusPreconditionFailed, "the file has changed since it was read; get it again, and repeat the edit")
	}
	body, err := change(old)
	if err != nil {
		return nil, err
	}
	return body, o.swap(ctx, old.file, body)
}

// followEdit queues the fronts that use a file, and ties a collection's new trails to their stories.
func (o *Output) followEdit(ctx context.Context, job *queue.Job) error {
	if job.Key == configKey {
		return o.readConfig(ctx)
	}
	if err := o.pressWatchers(ctx, watchFile(job.Key)); err != nil {
		return err
	}
	if _, err := o.readInput(ctx, job.Key); !errors.Is(err, bucket.ErrReplaced) {
		return err
	}
	return nil
}
