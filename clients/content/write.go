package content

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"

	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/model/submission"
)

const (
	// pageBytes and store.PageSize bound what one transaction stages, and what one write to Kafka announces.
	pageBytes = 1 << 20
	// abandonedAfter is how long a request may stage nothing, before it is taken to have died with its replica.
	abandonedAfter = 10 * time.Minute
	// discardGrace is how long a failed request may take to discard what it has staged. The sweep does the rest.
	discardGrace = 5 * time.Second
	// freeBytes is the memory that a request may use without a grant from the budget, so that a small request
	// never waits for a large request.
	freeBytes = 512 << 10
	// entryBytes is about what each document of a request takes without its body: its entry, its part of the plan and its receipt.
	entryBytes = 2 << 10
)

var errAbandoned = web.Errorf(http.StatusRequestTimeout, "the request has stood still for %v, and is discarded", abandonedAfter)

// write is one request on its way into the store. Call end, also after an error.
type write struct {
	Request
	store *Store
	id    string

	entries []entry
	// isSent has the UUID of each entry. holders maps each path to the UUID of its last entry, and liveHolders
	// to that of its last live entry.
	isSent               map[model.UUID]bool
	holders, liveHolders map[string]model.UUID
	// livePaths has the path of each live edition that the request writes, and "" for one that it deletes.
	livePaths map[model.UUID]string
	// unstaged holds the statements for the next transaction. unstagedSize is the size of their bodies, and size that of all bodies so far.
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
	// committing means that the commit has been sent. It may have succeeded even if it returned an error.
	committing
	committed
)

func (s *Store) begin(request Request) *write {
	return &write{
		Request: request, store: s, id: newRequestID(), memory: s.budget.Lease(budget.Request),
		isSent: map[model.UUID]bool{}, livePaths: map[model.UUID]string{},
		holders: map[string]model.UUID{}, liveHolders: map[string]model.UUID{},
	}
}

// newRequestID returns an id that rises with time, so that rows are added at the end of their index.
func newRequestID() string { return uuid.Must(uuid.NewV7()).String() }

// reserveMemory waits until there is memory for a page, for the entries, and for a document in the decoder's buffer and in its copy.
func (w *write) reserveMemory(ctx context.Context, documentBytes int64) error {
	more := min(w.size, pageBytes) + 3*documentBytes + entryBytes*int64(len(w.entries)) - freeBytes - w.granted
	if more <= 0 {
		return nil
	}
	w.granted += more
	return w.memory.Grow(ctx, more)
}

// add appends an entry to the request, and stages a page once it is full. sent is nil for a delete.
func (w *write) add(ctx context.Context, e entry, sent *submission.Submission) error {
	e.request, e.ordinal = w.id, len(w.entries)
	e.storedAsLive = !e.waits() && e.hold != story.Superseded
	w.unstaged = append(w.unstaged, addChange(w.id, e.ordinal, e.UUID))
	if sent != nil {
		e.size = int64(len(sent.Document.Raw))
		w.addBodies(e, sent)
		w.holders[e.Path] = e.UUID
	}
	if e.storedAsLive {
		w.livePaths[e.UUID], w.liveHolders[e.Path] = e.Path, e.UUID
	}
	w.isSent[e.UUID] = true
	w.entries = append(w.entries, e)
	if w.unstagedSize < pageBytes && len(w.entries)%store.PageSize != 0 {
		return nil
	}
	return w.stage(ctx)
}

// maxNames bounds the rows that one document's identifiers and former addresses make.
const maxNames = 200

func (w *write) addBodies(e entry, sent *submission.Submission) {
	key := waitingKey(e.UUID)
	if e.storedAsLive {
		key = string(e.UUID)
	}
	w.unstaged = append(w.unstaged, addBody(w.id, e.ordinal, key, bytes.Clone(sent.Document.Raw)))
	if sent.Annotations != nil {
		w.unstaged = append(w.unstaged, addBody(w.id, annotationsOrdinal(e.ordinal), waitingKey(e.UUID), sent.Annotations))
	}
	names := slices.DeleteFunc(story.Names(sent.Document, e.UUID), func(name string) bool { return name == e.Path || "/"+name == e.Path })
	for _, name := range names[:min(len(names), maxNames)] {
		w.unstaged = append(w.unstaged, addName(e.Revision, name))
	}
	size := e.size + int64(len(sent.Annotations))
	w.size += size
	w.unstagedSize += size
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

// commit applies the request. A request that fits in one page is staged within the same transaction.
func (w *write) commit(ctx context.Context) (receipt Receipt, err error) {
	if len(w.entries) == 0 {
		return receipt, nil
	}
	if err := w.trimProblems(ctx); err != nil {
		return receipt, err
	}
	isStaged := w.phase == staging
	if isStaged {
		if err := w.stage(ctx); err != nil {
			return receipt, err
		}
		w.phase = committing
	}
	transact := w.store.db.WriteMany
	if !isStaged && !w.store.db.Postgres() {
		transact = w.store.db.Write // Small requests then share a commit.
	}
	err = transact(ctx, func(tx sqldb.Querier) (err error) {
		receipt, err = w.apply(tx, isStaged)
		return err
	})
	if err != nil {
		return Receipt{}, unavailable(err)
	}
	w.phase = committed
	return receipt, nil
}

func (w *write) apply(tx sqldb.Querier, isStaged bool) (Receipt, error) {
	if err := tx.Run(w.unstaged...); err != nil {
		return Receipt{}, err
	}
	p := newPlan(w.store.db, tx, w.id, w.entries)
	p.conditional = w.IfMatch != ""
	if err := p.load(nil); err != nil {
		return Receipt{}, err
	}
	if isStaged {
		if open, err := closeRequest(tx, w.id); !open {
			return Receipt{}, cmp.Or(err, errAbandoned)
		}
	}
	if err := p.apply(w.check); err != nil {
		return Receipt{}, err
	}
	if err := p.save(w.Request, w.store.DraftKinds); err != nil {
		return Receipt{}, err
	}
	return p.receipt(), nil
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

// discard deletes what a request has staged, unless the request has been committed. A caller that knows it has not been may set
// uncommitted, which skips that test.
func (s *Store) discard(ctx context.Context, request string, uncommitted bool) error {
	doom := doomRequest(request)
	if err := s.db.CommitOnce(ctx, doom); err != nil || *doom.Changed == 0 && !uncommitted {
		return err
	}
	for through, more := store.PageSize, true; more; through += store.PageSize {
		changes := dropChanges(request, through)
		if err := s.db.CommitOnce(ctx, dropStagedBodies(request, through), dropStagedNames(request, through), changes); err != nil {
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

// sweep discards the requests that died with their replica, and describes the rows that an earlier release has written.
func (s *Store) sweep(ctx context.Context) {
	wait.Repeat(ctx, s.log, time.Minute, "tidy the content store", func(ctx context.Context) (more bool, err error) {
		request, err := findAbandoned(s.db.Read(ctx), time.Now().Add(-abandonedAfter))
		if err != nil {
			return false, err
		}
		if request == "" {
			return s.describeSome(ctx)
		}
		return true, s.discard(ctx, request, false)
	})
}
