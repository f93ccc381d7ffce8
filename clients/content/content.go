// Package content is the built-in content store. It keeps a publisher's documents in the service's database, stands in
// for the upstream services, and announces each write on the input topics.
//
// A document has up to three editions: live, draft and scheduled (document.go). Only the live edition is announced, or given
// to the processor.
//
// A request's documents are staged a few at a time, where nothing reads them (write.go). One short transaction then works out
// what they change (plan.go), stores that and queues its announcement (save.go), so a request of any size is stored whole or not at all.
// Errors that are the caller's fault carry the HTTP status that fits them.
package content

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/sirupsen/logrus"

	"post-publication-combiner/clients"
	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/schemas"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
)

// Limits on what is written.
const (
	// MaxDocuments keeps the transaction that commits a request short.
	MaxDocuments    = 20_000
	MaxRequestBytes = 1 << 30
)

//go:embed migrations
var migrations embed.FS

// Store is one replica's view of the documents, which all replicas share.
type Store struct {
	// Inspect, if set, returns the problems that a message's page would have.
	Inspect func(ctx context.Context, message *model.Message, memory *budget.Lease) []string
	// DraftKinds are the kinds of job that tell outputs of a change to a draft or a schedule.
	DraftKinds []queue.Kind

	db      *sqldb.DB
	queue   *queue.Queue
	cluster *stream.Cluster
	kafka   *config.Kafka
	schemas schemas.Set
	log     logrus.FieldLogger

	contentEvents, annotationsEvents, endRecords *stream.Producer
	budget                                       *budget.Budget
	// nextScrub is the earliest time for the next scrub. Only the single worker that scrubs uses it.
	nextScrub time.Time
}

// New returns a store, without touching the database or Kafka. Call Migrate before any other method.
func New(
	db *sqldb.DB, jobs *queue.Queue, cluster *stream.Cluster, kafka *config.Kafka, backend schemas.Set, memory *budget.Budget,
	log logrus.FieldLogger,
) *Store {
	s := &Store{
		db: db, queue: jobs, cluster: cluster, kafka: kafka, schemas: backend, log: log,
		contentEvents: cluster.Producer(kafka.ContentTopic), annotationsEvents: cluster.Producer(kafka.MetadataTopic),
		budget: memory,
	}
	s.endRecords = cluster.Producer(s.endsTopic())
	return s
}

// Schema describes the store's tables.
func Schema() sqldb.Schema {
	return sqldb.Schema{Owner: "content", Files: migrations, AroundRestore: aroundRestore}
}

// Migrate brings the store's tables up to date.
func (s *Store) Migrate(ctx context.Context) error {
	return s.db.Migrate(ctx, Schema().Owner, migrations)
}

// read returns a document as it is now. For a UUID that has never been written, the document has no edition.
func (s *Store) read(ctx context.Context, id model.UUID) (*document, error) {
	documents, err := s.readAll(ctx, []model.UUID{id})
	if err != nil {
		return nil, err
	}
	return documents[0], nil
}

func (s *Store) readAll(ctx context.Context, ids []model.UUID) ([]*document, error) {
	at := moment{now: time.Now().UTC(), request: "unsaved"}
	documents, err := loadDocuments(s.db, s.db.Read(ctx), ids, at.now)
	for _, d := range documents {
		annotated := d.annotated
		d.bringUpToDate(at)
		d.separateHeldEdition(at)
		d.annotated = annotated // An ETag has the time that is stored.
	}
	return documents, err
}

// Editions lists a document's editions without their bodies, the live one first unless it is withdrawn.
func (s *Store) Editions(ctx context.Context, id model.UUID) ([]Revision, error) {
	d, err := s.read(ctx, id)
	if err != nil {
		return nil, err
	}
	return d.editions(), nil
}

// Get is GetEdition with AnyEdition.
func (s *Store) Get(ctx context.Context, id model.UUID) (Revision, error) {
	return s.GetEdition(ctx, id, AnyEdition, nil)
}

// GetEdition returns an edition with its body, or a 404 if the document lacks the edition. It grows the memory lease, which may
// be nil, by what the body takes.
func (s *Store) GetEdition(ctx context.Context, id model.UUID, edition Edition, memory *budget.Lease) (Revision, error) {
	d, err := s.read(ctx, id)
	if err != nil {
		return Revision{}, err
	}
	return s.withBody(ctx, d, edition, memory)
}

// withBody returns an edition with its body. It reads the document again if the edition was replaced before its body could be read.
func (s *Store) withBody(ctx context.Context, d *document, edition Edition, memory *budget.Lease) (Revision, error) {
	for previous := (Revision{}); ; {
		r, err := d.edition(edition)
		if err != nil {
			return Revision{}, err
		}
		if r.isSameWrite(previous) {
			return Revision{}, fmt.Errorf("the database lacks the body of %s", d.id)
		}
		if err := memory.Grow(ctx, 2*max(r.size-previous.size, 0)); err != nil {
			return Revision{}, err
		}
		r.Body, err = loadBody(s.db.Read(ctx), r)
		if err != nil || r.Body != nil {
			return r, err
		}
		previous = r
		d, err = s.read(ctx, d.id)
		if err != nil {
			return Revision{}, err
		}
	}
}

func isNotFound(err error) bool {
	refusal, ok := errors.AsType[*web.Error](err)
	return ok && refusal.Status == http.StatusNotFound
}

// Drafts gives one edition of each document to the outputs, as a drafts service would.
type Drafts struct {
	Store   *Store
	Edition Edition
}

// Get returns the edition, or nil if the document lacks it.
func (d Drafts) Get(ctx context.Context, caller clients.Caller, id model.UUID) (*model.Document, error) {
	if err := d.Store.awaitCaughtUp(ctx, caller); err != nil {
		return nil, err
	}
	r, err := d.Store.GetEdition(ctx, id, d.Edition, caller.Memory)
	if isNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return r.Document()
}

// smallBytes is the size up to which a look reads a document before it has been granted the memory, which saves a query.
const smallBytes = 32 << 10

// Stored implements facts.Documents. For a deleted document it returns a delete's payload, so that the rules can tell it from a
// document that the store has never had.
func (s *Store) Stored(ctx context.Context, caller clients.Caller, id model.UUID) (*model.Document, error) {
	if err := s.awaitCaughtUp(ctx, caller); err != nil {
		return nil, err
	}
	live, err := loadLive(s.db.Read(ctx), id, smallBytes)
	if err != nil || live.request == "" {
		return nil, err
	}
	if err := caller.Memory.Grow(ctx, live.size); err != nil {
		return nil, err
	}
	if live.size > smallBytes {
		live, err = loadLive(s.db.Read(ctx), id, model.MaxRecordBytes)
		if err != nil {
			return nil, err
		}
	}
	return live.Document()
}

// awaitCaughtUp makes a store that is catching up behave like one that is down.
func (s *Store) awaitCaughtUp(ctx context.Context, caller clients.Caller) error {
	for {
		err := s.CheckCaughtUp(ctx)
		if !errors.Is(err, errCatchingUp) {
			return err
		}
		if caller.FailsFast || !wait.Sleep(ctx, queue.Poll) {
			return fmt.Errorf("%w: %w", clients.ErrDown, err)
		}
	}
}

// Internal implements facts.Documents. The store's internal content has nothing but annotations.
func (s *Store) Internal(ctx context.Context, caller clients.Caller, id model.UUID) (*model.Document, error) {
	list, _, err := loadLiveAnnotations(s.db.Read(ctx), id)
	if err != nil || list == nil {
		return nil, err
	}
	if err := caller.Memory.Grow(ctx, int64(len(list))); err != nil {
		return nil, err
	}
	return model.ParseDocument(fmt.Appendf(nil, `{"id":%q,"annotations":%s}`, id, list))
}

// List implements passes.Lister.
func (s *Store) List(ctx context.Context, _ string, visit func(model.UUID) error) (unreadable int, err error) {
	if err := s.awaitCaughtUp(ctx, clients.Caller{}); err != nil {
		return 0, err
	}
	for after := model.UUID(""); ; {
		ids, err := listDocuments(s.db.Read(ctx), after, store.PageSize)
		if err != nil || len(ids) == 0 {
			return 0, err
		}
		for _, after = range ids {
			if err := visit(after); err != nil {
				return 0, err
			}
		}
	}
}
