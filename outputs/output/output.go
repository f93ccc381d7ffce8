// Package output runs the outputs: it feeds each the combined messages, in the order of their versions, and lends it
// the database, the queue, buckets and the CDN. Each output is a package under outputs/, and owns its settings, tables,
// routes and background work.
package output

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/sirupsen/logrus"

	"post-publication-combiner/clients"
	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/cdn"
	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/internal/tracing"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/outputs/current"
)

// Output keeps something derived from the combined messages.
type Output interface {
	// Describe is called before the settings are read, also for an output that is not chosen.
	Describe() Description
	// Open registers the routes, which are served once the tables and buckets are ready. It must not wait on the
	// network or use the database. An error stops the start.
	Open(env *Env, routes web.Routes) error
	// Run does the background work until ctx ends, on every replica. It waits out failures: an error stops the service.
	Run(ctx context.Context) error
	// Explain says in a few words what the output holds of a document.
	Explain(ctx context.Context, id model.UUID) (string, error)
	// Backlog counts the work that is committed, but that its readers cannot see yet.
	Backlog(ctx context.Context) (int, error)
}

// Description is what the service needs to know of an output.
type Description struct {
	// Name is its entry in OUTPUTS. Implied is set where its own settings call for it although OUTPUTS does not.
	Name    string
	Implied bool
	// Brings names another output that it cannot run without.
	Brings   string
	Settings []config.Setting
	// Migrations holds migrations/NNN_name.sql: see sqldb.DB.Migrate.
	Migrations fs.FS
	// AroundRestore is that of its sqldb.Schema. Unwanted reports whether a restore is to leave out a file of the private bucket.
	AroundRestore func(tx sqldb.Querier, replace func() error) error
	Unwanted      func(q sqldb.Querier, key string) (bool, error)
	// Public is set where it has routes that need no key.
	Public                      bool
	PublicBucket, PrivateBucket bool
	// ShowsImplied is set where it shows the pictures and other content that an FT article refers to.
	ShowsImplied bool
	// Format covers all but the message that decides what the output makes of it. It is read after Open.
	// When it changes, the output is given every document's message again.
	Format int64
	// EveryMessage is set where it keeps every state. It is then given each message of the topics, whole, and no removal's edit.
	EveryMessage bool
	// ServesTable is set where its readers get the table's messages as they are.
	ServesTable bool
	OldCopies   OldCopies
	// Receivers are read after Open.
	Receivers []Receiver
	// RemovalKinds are the kinds of its jobs that carry a removal on to its readers, which they do as urgent ones.
	RemovalKinds []queue.Kind
	// DraftKind, where set, is the kind of job that it wants for each draft or schedule that the built-in store saves or drops.
	// The job's key is the document's UUID, and its Cause the edition's path.
	DraftKind queue.Kind
}

// Applier is an output that derives something from each document's current message.
type Applier interface {
	// Apply does whatever is slow, and returns the change to commit with the message's version. The change is dropped
	// where the output has had a later message. Apply may be given the same message again, and may not get every one.
	// memory covers a few times the message's size until the commit, and may be grown.
	//
	// After an error from either, Apply is called again, unless the error is a Rejection.
	Apply(ctx context.Context, message *Message, memory *budget.Lease) (Change, error)
}

// Receiver is an Applier outside the service. Its Apply sends the message, and is never called for one document twice at a time.
// Apply must release its lease before it waits on the network, and may keep no copy of the message from then on.
type Receiver interface {
	Applier
	// Name is stored, and shown to operators.
	Name() string
}

// Message is a document's current message. All outputs share it, and it does not change.
type Message struct {
	*current.Message
	// Story reads the message at its first call.
	Story func() *story.Story
	// Repeat is set where the output has applied this version before.
	Repeat bool
}

func (s *Set) messageOf(message *current.Message) *Message {
	return &Message{Message: message, Story: sync.OnceValue(func() *story.Story { return s.env.Story(message.Message) })}
}

// Change runs inside Env.Write, in a transaction that it shares with other documents' changes. It may be run again
// after that has failed. Nil changes nothing.
type Change func(sqldb.Querier) error

// Rejection is a document that an output cannot handle. It is reported, and keeps its last good result.
type Rejection struct{ error }

// Reject marks an error as the document's own fault.
func Reject(err error) error { return Rejection{err} }

// Unwrap returns the cause.
func (r Rejection) Unwrap() error { return r.error }

func isRejection(err error) bool {
	_, rejected := errors.AsType[Rejection](err)
	return rejected
}

// Postponed is a failure after which the message is not to be tried again before a time.
type Postponed struct {
	Cause error
	Until time.Time
}

func (p Postponed) Error() string { return p.Cause.Error() }

// Env is what the service lends to its outputs.
type Env struct {
	DB      *sqldb.DB
	Queue   *queue.Queue
	Cluster *stream.Cluster
	Kafka   *config.Kafka
	// Messages is the table of current messages.
	Messages *current.Table
	// CatchingUp fails while the database has gone back in time.
	CatchingUp func() error
	// AwaitServing waits briefly for the database to be known to have nothing that has been removed, and else fails with a status.
	// The server calls it for every public route.
	AwaitServing func(context.Context) error
	Budget       *budget.Budget
	Outflow      *web.Outflow
	Answers      *Answers
	// Store has the documents' names and takedowns.
	Store   *store.Store
	Log     logrus.FieldLogger
	Metrics promauto.Factory
	Clients *clients.Pool
	Tracer  *tracing.Tracer
	// Drafts gives the built-in store's draft, else its scheduled edition, else what DRAFT_CONTENT_URL has. It is nil without either.
	// Scheduled gives only scheduled editions, and is nil with an outside store.
	Drafts, Scheduled Drafts
	// Combine gives the message that a draft would have, with its dependencies as they are published. It changes nothing.
	Combine func(ctx context.Context, caller clients.Caller, id model.UUID, draft *model.Document) (*model.Message, error)
	// Public and Private are nil unless a chosen output's description asks for them.
	Public, Private *bucket.Bucket
	CDN             *cdn.CDN
	SchemasDir      string
	// SiteName is the publication's, and Chosen names the outputs that run.
	SiteName string
	Chosen   []string
	// SiteURL is the site's origin, without a slash at its end, or "".
	SiteURL string
	// SiteLinks go into the masthead.
	SiteLinks []Link
	// OwnAddresses serves pages and fronts without their prefixes too, at every path that is not Routed.
	OwnAddresses bool
	// WholePaidContent is set where something in front of the site guards paid text: see Story.
	WholePaidContent bool
	// SitePolicy is SITE_CSP, and PresentersDir the folder of the site's own look. Either may be "".
	SitePolicy, PresentersDir string
	// Routed reports whether one of the service's routes has a path. It may be called once all outputs are open.
	Routed func(path string) bool

	set *Set
}

// Owner is an output that knows documents by addresses of its own, such as the pages of their parts.
type Owner interface {
	// OwnerOf is "" where the address leads to no document.
	OwnerOf(ctx context.Context, address string) (model.UUID, error)
}

// SnapshotKeeper is an output that keeps earlier states of documents. Its timestamps are those of its routes.
type SnapshotKeeper interface {
	// Snapshots lists a page of a document's, newest first, from before a timestamp or from "".
	Snapshots(ctx context.Context, id model.UUID, before string) (page []Snapshot, more bool, err error)
	// Compare gives the earlier of two snapshots, and the JSON Patch that leads to the later.
	Compare(ctx context.Context, id model.UUID, from, to string) (old, patch []byte, err error)
	// Message gives the one that a snapshot holds. It is nil for a snapshot of a draft alone.
	Message(ctx context.Context, id model.UUID, timestamp string) (*model.Message, error)
	// Patch gives the JSON Patch from one JSON text to another.
	Patch(from, to []byte) ([]byte, error)
}

// Snapshot is one earlier state.
type Snapshot struct {
	Timestamp, Reason, Title string
	// Restorable is unset where it is known to hold no document.
	Restorable bool
}
