package content

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/google/uuid"

	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
)

const (
	// pageBytes and store.PageSize bound what one transaction stages, and what one write to Kafka announces.
	pageBytes = 1 << 20
	// abandonedAfter is how long a request may stage nothing, before it is taken to have died with its replica.
	abandonedAfter = 10 * time.Minute
	// discardGrace is how long a failed request goes on clearing up. The sweep does the rest.
	discardGrace = 5 * time.Second
	// freeBytes is what a request holds without asking, so that a small one never waits for a large one.
	freeBytes = 512 << 10
)

var errAbandoned = web.Errorf(http.StatusRequestTimeout, "the request has stood still for %v, and is discarded", abandonedAfter)

// write is one request on its way into the store. Call end, also after an error.
type write struct {
	Request
	store *Store
	id    string

	// afterwards, where set, is part of the transaction that commits.
	afterwards func(sqldb.Querier) error

	placed []Placed
	// last has the ordinal of each document's last change.
	last map[model.UUID]int
	// unstaged is the next transaction's, and size counts all bodies so far.
	unstaged           []sqldb.Statement
	unstagedSize, size int64

	memory  *budget.Lease
	granted int64
	phase   phase
}

type phase int

const (
	nothingStaged phase = iota
	staging
	// committing may have succeeded, although it gave an error.
	committing
	committed
)

func (s *Store) begin(request Request) *write {
	return &write{Request: request, store: s, id: newRequestID(), last: map[model.UUID]int{}, memory: s.budget.Lease(budget.Request)}
}

// newRequestID rises with time, so that rows are added at the end of their index.
func newRequestID() string { return uuid.Must(uuid.NewV7()).String() }

// hold waits until there is memory for a page, and for a document of some bytes in the decoder's buffer and in its copy.
func (w *write) hold(ctx context.Context, documentBytes int64) error {
	more := min(w.size, pageBytes) + 3*documentBytes - freeBytes - w.granted
	if more <= 0 {
		return nil
	}
	w.granted += more
	return w.memory.Grow(ctx, more)
}

// add takes nil for the body of a document that is deleted.
func (w *write) add(ctx context.Context, placed Placed, body []byte) error {
	ordinal := len(w.placed)
	if earlier, repeated := w.last[placed.UUID]; repeated {
		w.unstaged = append(w.unstaged, markReplaced(w.id, earlier))
	}
	w.last[placed.UUID] = ordinal
	w.placed = append(w.placed, placed)
	w.unstaged = append(w.unstaged, addChange(w.id, ordinal, placed, len(body)))
	if body != nil {
		w.unstaged = append(w.unstaged, addBody(w.id, ordinal, placed.UUID, bytes.Clone(body)))
	}
	w.size += int64(len(body))
	w.unstagedSize += int64(len(body))
	if w.unstagedSize < pageBytes && len(w.placed)%store.PageSize != 0 {
		return nil
	}
	return w.stage(ctx)
}

func (w *write) stage(ctx context.Context) error {
	touch := touchRequest(w.id, w.phase == nothingStaged)
	w.phase = staging
	if err := w.store.db.CommitOnce(ctx, append(w.unstaged, touch)...); err != nil {
		return unavailable(err)
	}
	w.unstaged, w.unstagedSize = nil, 0
	if *touch.Changed == 0 {
		return errAbandoned
	}
	return nil
}

// commit makes the staged documents current, unless guard refuses the present state of the first.
func (w *write) commit(ctx context.Context, guard func(current Revision) error) error {
	if err := w.stage(ctx); err != nil {
		return err
	}
	w.phase = committing
	err := w.store.db.WriteMany(ctx, func(tx sqldb.Querier) error {
		if err := lockStore(w.store.db, tx); err != nil {
			return err
		}
		current, err := loadRevision(tx, w.placed[0].UUID, 0)
		if err != nil {
			return err
		}
		if err := guard(current); err != nil {
			return err
		}
		if err := w.apply(tx); err != nil || w.afterwards == nil {
			return err
		}
		return w.afterwards(tx)
	})
	if err == nil {
		w.phase = committed
	}
	return unavailable(err)
}

func (w *write) apply(tx sqldb.Querier) error {
	open, err := closeRequest(tx, w.id)
	if err != nil {
		return err
	}
	if !open {
		return errAbandoned
	}
	if err := makeCurrent(tx, w.id, time.Now()); err != nil {
		return err
	}
	if err := w.checkPaths(tx); err != nil {
		return err
	}
	jobs, err := w.removeAtOnce(tx)
	if err != nil {
		return err
	}
	return queue.AddIn(tx, append(jobs, announcement(w.id, w.Request))...)
}

// checkPaths comes after the changes, so that one request can hand a path from one document to another.
func (w *write) checkPaths(tx sqldb.Querier) error {
	ordinal, holder, err := findSharedPath(tx, w.id)
	if err != nil || holder == "" {
		return err
	}
	placed := w.placed[ordinal]
	return web.Errorf(http.StatusConflict, "document %d (%s): the path %s is held by %s; delete or move that one", ordinal+1, placed.UUID, placed.Path, holder)
}

// removeAtOnce erases the first page of the request's deletes, and gives the jobs that carry them past Kafka and any backlog.
func (w *write) removeAtOnce(tx sqldb.Querier) (jobs []queue.Job, err error) {
	var ids []model.UUID
	for ordinal, placed := range w.placed {
		if placed.Path == "" && w.last[placed.UUID] == ordinal && len(ids) < store.PageSize {
			ids = append(ids, placed.UUID)
			jobs = append(jobs, deleteCopy(placed.UUID, w.TransactionID))
		}
	}
	if len(ids) == 0 {
		return nil, nil
	}
	erase := dropOldBodies(w.store.db, ids)
	_, err = tx.Exec(erase.Query, erase.Args...)
	return append(jobs, scrubSoon()), err
}

// unavailable gives a status to a failure of the database.
func unavailable(err error) error {
	if _, hasStatus := errors.AsType[web.StatusError](err); err == nil || hasStatus {
		return err
	}
	return web.Errorf(http.StatusServiceUnavailable, "the database has not confirmed the write; it is safe to send it again: %v", err)
}

// end discards what has been staged and not committed.
func (w *write) end(ctx context.Context) {
	w.memory.Release()
	if w.phase == nothingStaged || w.phase == committed {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), discardGrace)
	defer cancel()
	if err := w.store.discard(ctx, w.id, w.phase == staging); err != nil {
		w.store.log.WithError(err).Warn("What a failed request has staged is left for the sweep")
	}
}

// discard leaves a request alone that has been committed. Only a caller that knows it has not been may say uncommitted.
func (s *Store) discard(ctx context.Context, request string, uncommitted bool) error {
	doom := doomRequest(request)
	if err := s.db.CommitOnce(ctx, doom); err != nil || *doom.Changed == 0 && !uncommitted {
		return err
	}
	for through, more := store.PageSize, true; more; through += store.PageSize {
		changes := dropChanges(request, through)
		if err := s.db.CommitOnce(ctx, dropStagedBodies(request, through), changes); err != nil {
			return err
		}
		left, err := hasChanges(s.db.Read(ctx), request)
		if err != nil {
			return err
		}
		more = left
	}
	return s.db.CommitOnce(ctx, dropRequest(request))
}

// sweep discards the requests that died with their replica.
func (s *Store) sweep(ctx context.Context) {
	wait.Repeat(ctx, s.log, time.Minute, "discard abandoned requests", func(ctx context.Context) (more bool, err error) {
		request, err := findAbandoned(s.db.Read(ctx), time.Now().Add(-abandonedAfter))
		if request == "" {
			return false, err
		}
		return true, s.discard(ctx, request, false)
	})
}
