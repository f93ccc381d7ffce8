package fronts

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/internal/web"
)

// editTimeout bounds an edit, after which any replica may follow it up.
const editTimeout = 10 * time.Second

// pendingEdit is a row of front_edits.
type pendingEdit struct {
	token int64
	key   string
}

func etagOf(body []byte) string { return `"` + strconv.FormatUint(xxhash.Sum64(body), 36) + `"` }

// edit replaces an input file with what change makes of it, and queues the fronts that use it.
// body is nil where there is no file; change may return it as it is.
func (o *Output) edit(w http.ResponseWriter, r *http.Request, key string, change func(body []byte) ([]byte, error)) error {
	// A caller who hangs up must not leave the edit half done.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), editTimeout)
	defer cancel()
	pending := pendingEdit{rand.Int64(), key}
	if err := o.db.Write(ctx, func(q sqldb.Querier) error {
		_, err := q.Exec(`INSERT INTO front_edits (token, file, due) VALUES ($1, $2, $3)`, pending.token, key, after(editTimeout+time.Second))
		return err
	}); err != nil {
		return err
	}
	body, err := o.replace(ctx, r, key, change)
	// A write that failed may still land, so its row stays. A refusal may be of a repeat of a write that has landed.
	if _, refused := errors.AsType[*web.Error](err); err == nil || refused {
		if err := o.followEdit(ctx, pending); err != nil {
			o.env.Log.WithError(err).Warn("The fronts of an edit will be pressed late")
		}
	}
	if err != nil {
		return err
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
		if err := o.swap(ctx, old, body); !errors.Is(err, bucket.ErrReplaced) || !pause.Sleep(ctx) {
			return body, err
		}
	}
}

func preconditionsHold(r *http.Request, body []byte) bool {
	matches := func(header string) bool {
		for tag := range strings.SplitSeq(strings.Join(r.Header.Values(header), ","), ",") {
			// A proxy that compresses makes a tag weak, and people leave out its quotes.
			if tag = strings.Trim(strings.TrimPrefix(strings.TrimSpace(tag), "W/"), `"`); body != nil && (tag == "*" || `"`+tag+`"` == etagOf(body)) {
				return true
			}
		}
		return false
	}
	return (r.Header.Values("If-Match") == nil || matches("If-Match")) && !matches("If-None-Match")
}

func (e pendingEdit) drop(q sqldb.Querier) error {
	_, err := q.Exec(`DELETE FROM front_edits WHERE token = $1`, e.token)
	return err
}

func (o *Output) followEdit(ctx context.Context, e pendingEdit) (err error) {
	var targets []target
	if e.key == configKey {
		err = o.readConfig(ctx)
	} else {
		targets, err = o.watchers(ctx, []int64{watchFile(e.key)})
	}
	if err != nil {
		return err
	}
	return o.db.Write(ctx, func(q sqldb.Querier) error {
		if err := touch(q, targets); err != nil {
			return err
		}
		return e.drop(q)
	})
}

// followEdits takes up an edit whose writer has died, or could not tell whether it had written.
func (o *Output) followEdits(ctx context.Context) (more bool, err error) {
	var e pendingEdit
	if more, err = o.db.Read(ctx).Row(`SELECT token, file FROM front_edits WHERE due <= $1 LIMIT 1`, now()).Scan(&e.token, &e.key); more && err == nil {
		err = o.followEdit(ctx, e)
	}
	return more, err
}
