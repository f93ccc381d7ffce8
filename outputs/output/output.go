// Package output runs the outputs: it keeps the table of current messages, hands each output the table's messages in the order of
// their versions, and lends it the database, the queue, buckets and the CDN. Each output is a package under outputs/, and owns its
// settings, tables, routes and background work.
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
	// Backlog counts the work that the output has committed, but that its readers cannot see yet.
	Backlog(ctx context.Context) (int, error)
}

// Description is what the service needs to know of an output.
type Description struct {
	// Name is the output's entry in OUTPUTS. Implied is set where the output's own settings switch it on although OUTPUTS does not.
	Name    string
	Implied bool
	// Brings names another output that this one cannot run without.
	Brings   string
	Settings []config.Setting
	// Migrations holds migrations/NNN_name.sql: see sqldb.DB.Migrate.
	Migrations fs.FS
	// AroundRestore becomes the member of that name in the output's sqldb.Schema. Unwanted reports whether a restore is to leave out a
	// file of the private bucket.
	AroundRestore func(tx sqldb.Querier, replace func() error) error
	Unwanted      func(q sqldb.Querier, key string) (bool, error)
	// Public is set where the output has routes that need no key.
	Public                      bool
	PublicBucket, PrivateBucket bool
	// ShowsImplied is set where the output shows the pictures and other content that an FT article refers to.
	ShowsImplied bool
	// Format stands for everything but the message that decides the output's result, such as its code and templates. It is read after
	// Open. When it changes, the output is given every document's message again.
	Format int64
	// EveryMessage is set where the output keeps every state. It is then given each message of the topics, whole, and no stand-in that
	// a removal has made.
	EveryMessage bool
	// ServesTable is set where the output's readers get the table's messages as they are.
	ServesTable bool
	OldCopies   OldCopies
	// Receivers are the programs outside the service to which the output sends messages. They are read after Open.
	Receivers []Receiver
	// RemovalKinds are the kinds of the output's own jobs that carry a removal on to its readers. Such a job must be urgent.
	RemovalKinds []queue.Kind
	// DraftKind, where set, is the kind of job that is queued for each draft or schedule that the built-in store saves or drops. The
	// job's key is the document's UUID, and its Cause is the edition's path.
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
	// Name identifies the receiver in the database and to operators, so it must be stable and hold no secret.
	Name() string
}

// Message is a document's current message. All outputs share it, and it does not change.
type Message struct {
	*current.Message
	// Story returns the message read as a story. The first call does the reading.
	Story func() *story.Story
	// Repeat is set where the output has applied this version before.
	Repeat bool
}

func (s *Set) messageOf(message *current.Message) *Message {
	return &Message{Message: message, Story: sync.OnceValue(func() *story.Story { return s.env.Story(message.Message) })}
}

// Change is an output's write for one message. It runs inside Env.Write, in a transaction that it shares with other documents'
// changes, and may run again after that transaction has failed. A nil Change writes nothing.
//
// The changes of a transaction all take their first step, then their second, and so on. What a step passes to sqldb.Querier.Send has
// its result by the next step. So a step of many documents takes one round trip, but other documents' steps come between a change's own.
type Change []func(sqldb.Querier) error

// Rejection is the error for a message that an output cannot handle. The message is reported and not tried again, and its document
// keeps its last good result.
type Rejection struct{ error }

// Reject marks an error as the document's own fault.
func Reject(err error) error { return Rejection{err} }

// Unwrap returns the cause.
func (r Rejection) Unwrap() error { return r.error }

func isRejection(err error) bool {
	_, rejected := errors.AsType[Rejection](err)
	return rejected
}

// Postponed is the error for a message that is not to be tried again before a time.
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
	// CatchingUp returns an error while the outputs catch up with a database that has gone back in time.
	CatchingUp func() error
	// AwaitServing waits briefly until the database is known to hold nothing that has been removed, and otherwise returns an error
	// with an HTTP status. The server calls it for every public route.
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
	// SiteName is the publication's name. Chosen names the outputs that run.
	SiteName string
	Chosen   []string
	// SiteURL is the site's origin, without a slash at its end, or "".
	SiteURL string
	// SiteLinks go into the masthead.
	SiteLinks []Link
	// OwnAddresses is set where pages and fronts are also served without their prefixes, at every path that is not Routed.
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
	// OwnerOf returns the document that an address leads to, or "".
	OwnerOf(ctx context.Context, address string) (model.UUID, error)
}

// SnapshotKeeper is an output that keeps earlier states of documents. Its timestamps are written as in the output's routes.
type SnapshotKeeper interface {
	// Snapshots lists a page of a document's snapshots, newest first. It starts before a timestamp, or at the newest where before is
	// "".
	Snapshots(ctx context.Context, id model.UUID, before string) (page []Snapshot, more bool, err error)
	// Compare gives the earlier of two snapshots, and the JSON Patch that leads to the later.
	Compare(ctx context.Context, id model.UUID, from, to string) (old, patch []byte, err error)
	// Message returns the message that a snapshot holds. It is nil for a snapshot of a draft alone.
	Message(ctx context.Context, id model.UUID, timestamp string) (*model.Message, error)
	// Patch gives the JSON Patch from one JSON text to another.
	Patch(from, to []byte) ([]byte, error)
}

// Snapshot is one earlier state.
type Snapshot struct {
	Timestamp, Reason, Title string
	// Restorable is false where the snapshot is known to hold no document.
	Restorable bool
}
