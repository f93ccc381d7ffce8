// Package content is the built-in content store. It keeps a publisher's documents in the service's database, stands in
// for the upstream services, and announces each write on the input topics.
//
// A request's documents are staged a few at a time, where nothing reads them. One short transaction then makes them
// current and queues their announcement, so a request of any size is stored whole or not at all: see write.go.
// Errors that are the caller's fault carry the HTTP status that fits them.
package content

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/jsontext"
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
	// MaxDocumentBytes leaves room in a record for the annotations and the envelope.
	MaxDocumentBytes    = model.MaxRecordBytes - MaxAnnotationsBytes
	MaxAnnotationsBytes = 1 << 20
)

//go:embed migrations
var migrations embed.FS

// Store is one replica's view of the documents, which all replicas share.
type Store struct {
	db      *sqldb.DB
	queue   *queue.Queue
	cluster *stream.Cluster
	kafka   *config.Kafka
	schemas schemas.Set
	log     logrus.FieldLogger

	contentEvents, annotationsEvents *stream.Producer
	budget                           *budget.Budget
	// nextScrub belongs to the one worker that scrubs.
	nextScrub time.Time
}

// New uses nothing yet. Call Migrate first.
func New(
	db *sqldb.DB, jobs *queue.Queue, cluster *stream.Cluster, kafka *config.Kafka, backend schemas.Set, memory *budget.Budget,
	log logrus.FieldLogger,
) *Store {
	return &Store{
		db: db, queue: jobs, cluster: cluster, kafka: kafka, schemas: backend, log: log,
		contentEvents: cluster.Producer(kafka.ContentTopic), annotationsEvents: cluster.Producer(kafka.MetadataTopic),
		budget: memory,
	}
}

// Schema is its tables.
func Schema() sqldb.Schema {
	return sqldb.Schema{Owner: "content", Files: migrations, AroundRestore: aroundRestore}
}

// Migrate brings its tables up to date.
func (s *Store) Migrate(ctx context.Context) error {
	return s.db.Migrate(ctx, Schema().Owner, migrations)
}

// Revision is a document's current state. That of a UUID which has never been written is zero.
type Revision struct {
	UUID model.UUID
	// Body is the document as it was sent.
	Body     jsontext.Value
	Modified time.Time

	request string
	ordinal int
	size    int64
	// annotationsCleared is when the document lost its last annotation. It is the start of 1970 while it has any, or never had one.
	annotationsCleared time.Time
}

// ETag changes with every write of the document, and not with its annotations.
func (r Revision) ETag() string { return fmt.Sprintf(`"%s.%d"`, r.request, r.ordinal) }

func (r Revision) exists() bool { return r.size > 0 }

func (r Revision) deleted() bool { return r.request != "" && !r.exists() }

// payload is the body, or for a document that is deleted what a delete event has in its place.
func (r Revision) payload() jsontext.Value {
	if r.exists() {
		return r.Body
	}
	return fmt.Appendf(nil, `{"uuid":%q,"deleted":true,"lastModified":%q}`, r.UUID, stamp(r.Modified))
}

func stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000000Z") }

func (r Revision) notFound() error {
	if r.deleted() {
		return web.Errorf(http.StatusNotFound, "%s is deleted", r.UUID)
	}
	return web.Errorf(http.StatusNotFound, "the content store has no document %s", r.UUID)
}

// Get fails with a 404 for a document that is deleted, or was never written.
func (s *Store) Get(ctx context.Context, id model.UUID) (Revision, error) {
	current, err := loadRevision(s.db.Read(ctx), id, MaxDocumentBytes)
	if err == nil && !current.exists() {
		err = current.notFound()
	}
	return current, err
}

// HolderOf finds the document that has the first of some paths which any has. It is "" where there is none.
func (s *Store) HolderOf(ctx context.Context, paths []string) (model.UUID, error) {
	for _, path := range paths {
		id, err := holderOf(s.db.Read(ctx), path)
		if id != "" || err != nil {
			return id, err
		}
	}
	return "", nil
}

// smallBytes is the size up to which a look reads a document before it has been granted the memory, which saves a query.
const smallBytes = 32 << 10

// Stored implements facts.Documents. For a document that it has deleted it gives a delete's payload, which the rules
// tell from a document that it has never had.
func (s *Store) Stored(ctx context.Context, caller clients.Caller, id model.UUID) (*model.Document, error) {
	if err := s.awaitCaughtUp(ctx, caller); err != nil {
		return nil, err
	}
	current, err := loadRevision(s.db.Read(ctx), id, smallBytes)
	if err == nil {
		err = caller.Memory.Grow(ctx, current.size)
	}
	if err == nil && current.size > smallBytes {
		current, err = loadRevision(s.db.Read(ctx), id, MaxDocumentBytes)
	}
	if err != nil || current.request == "" {
		return nil, err
	}
	return model.ParseDocument(current.payload())
}

// awaitCaughtUp makes a store that is catching up behave like one that is down.
func (s *Store) awaitCaughtUp(ctx context.Context, caller clients.Caller) error {
	for {
		err := s.CheckCaughtUp(ctx)
		if !errors.Is(err, errCatchingUp) {
			return err
		}
		if caller.Impatient || !wait.Sleep(ctx, queue.Poll) {
			return fmt.Errorf("%w: %w", clients.ErrDown, err)
		}
	}
}

// Internal implements facts.Documents. The store's internal content has nothing but annotations.
func (s *Store) Internal(ctx context.Context, caller clients.Caller, id model.UUID) (*model.Document, error) {
	list, _, err := loadAnnotations(s.db.Read(ctx), id)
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
