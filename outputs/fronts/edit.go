package fronts

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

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

func etagOf(body []byte) string { return `"` + strconv.FormatUint(xxhash.Sum64(body), 36) + `"` }

// edit replaces an input file with what change makes of it, and queues the fronts that use it.
// body is nil where there is no file; change may return it as it is.
func (o *Output) edit(w http.ResponseWriter, r *http.Request, key string, change func(body []byte) ([]byte, error)) error {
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
		w.Header().Set("ETag", etagOf(body))
	}
	return web.NoContent(w, nil)
}

func (o *Output) replace(ctx context.Context, r *http.Request, key string, change func([]byte) ([]byte, error)) ([]byte, error) {
	for pause := wait.NewBackoff(); ; {
		old, err := o.read(ctx, key)
		if err != nil {
			return nil, err
		}
		if !preconditionsHold(r, old.body) {
			return nil, web.Errorf(http.StatusPreconditionFailed, "the file has changed since it was read; get it again, and repeat the edit")
		}
		body, err := change(old.body)
		if err != nil {
			return nil, err
		}
		err = o.swap(ctx, old, body)
		if !errors.Is(err, bucket.ErrReplaced) || !pause.Sleep(ctx) {
			return body, err
		}
	}
}

func preconditionsHold(r *http.Request, body []byte) bool {
	matches := func(header string) bool {
		for tag := range strings.SplitSeq(strings.Join(r.Header.Values(header), ","), ",") {
			// A proxy that compresses makes a tag weak, and people leave out its quotes.
			tag = strings.Trim(strings.TrimPrefix(strings.TrimSpace(tag), "W/"), `"`)
			if body != nil && (tag == "*" || `"`+tag+`"` == etagOf(body)) {
				return true
			}
		}
		return false
	}
	return (r.Header.Values("If-Match") == nil || matches("If-Match")) && !matches("If-None-Match")
}

// followEdit queues the fronts that use a file.
func (o *Output) followEdit(ctx context.Context, job *queue.Job) error {
	if job.Key == configKey {
		return o.readConfig(ctx)
	}
	if err := noteChange(ctx, o.db); err != nil {
		return err
	}
	targets, err := watchers(ctx, o.db, watchFile(job.Key))
	if err != nil {
		return err
	}
	return o.queuePressings(ctx, queue.Normal, targets...)
}
