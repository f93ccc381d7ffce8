// Package ops has what an operator can see and do. The routes and the console both call it, and the commands call the routes,
// so each action is written once. Its errors carry the HTTP status that fits them.
package ops

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"post-publication-combiner/app/backup"
	"post-publication-combiner/app/health"
	"post-publication-combiner/app/recovery"
	"post-publication-combiner/clients/content"
	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/output"
	"post-publication-combiner/processor"
	"post-publication-combiner/processor/intake"
	"post-publication-combiner/processor/passes"
	"post-publication-combiner/processor/rules"
)

const (
	// ListLimit bounds each list in an answer.
	ListLimit = 100
	// Timeout bounds an operator's request while Kafka or the database is away.
	Timeout = 25 * time.Second
	// PartTimeout bounds each part of a response, so that an outage of Kafka does not hide the database's figures, nor the reverse.
	PartTimeout = 3 * time.Second
	// startTimeout is how long a request that comes right after the start waits for the service to be ready for it.
	startTimeout = 3 * time.Second
	// leaveTimeout is how long a pause waits for the replicas to leave intake's group.
	leaveTimeout = 12 * time.Second
)

// Ops acts on one replica's parts, and through them on the whole service.
type Ops struct {
	Kafka     *config.Kafka
	Store     *store.Store
	Cluster   *stream.Cluster
	Processor *processor.Processor
	Intake    *intake.Intake
	Passes    *passes.Passes
	Recovery  *recovery.Recovery
	Outputs   *output.Set
	Health    *health.Monitor
	Backups   *backup.Backups
	// Content is nil with an outside store.
	Content *content.Store
	// HasTables fails until the database has been migrated.
	HasTables func() error

	recent recentStatus
	oldest struct {
		sync.Mutex
		check, until time.Time
	}
}

// ForRequest returns the context of an operator's request, which gets an answer also while Kafka or the database is in trouble.
func ForRequest(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(sqldb.ForOperator(ctx), Timeout)
}

// Await polls ready for up to startTimeout, and returns a 503 if it still fails.
func Await(ctx context.Context, ready func() error) error {
	for end := time.Now().Add(startTimeout); ; {
		err := ready()
		if err == nil {
			return nil
		}
		if !time.Now().Before(end) || !wait.Sleep(ctx, 20*time.Millisecond) {
			return web.Errorf(http.StatusServiceUnavailable, "%v", err)
		}
	}
}

// Forced is the answer to a force request.
type Forced struct {
	UUID    model.UUID `json:"uuid"`
	Version int64      `json:"version"`
}

// Force sends a document to the forced topic now.
func (o *Ops) Force(ctx context.Context, id model.UUID, transactionID string) (Forced, error) {
	err := Await(ctx, o.Recovery.MaySend)
	var d *rules.Decision
	if err == nil {
		d, err = o.Processor.Force(ctx, id, transactionID)
	}
	switch {
	case err != nil:
		return Forced{}, web.Errorf(http.StatusInternalServerError, "%s was not sent (%s): %v", id, transactionID, err)
	case d.Verdict == rules.Wait:
		return Forced{}, web.Errorf(http.StatusInternalServerError, "%s was not sent (%s): %s", id, transactionID, d.Detail)
	case d.Message != nil:
		return Forced{id, d.Message.Version}, nil
	case slices.Contains([]rules.Reason{rules.ReasonType, rules.ReasonPolicy, rules.ReasonRelease, rules.ReasonSchema}, d.Reason):
		return Forced{}, web.Errorf(http.StatusUnprocessableEntity, "%s", d.Detail)
	}
	return Forced{}, web.Errorf(http.StatusNotFound, "%s", d.Detail)
}

// Pause stops intake on every replica.
func (o *Ops) Pause(ctx context.Context) error { return o.Store.SetPaused(ctx, true) }

// AwaitPause returns once no replica reads events any more, or after leaveTimeout. Status.IntakeMembers tells the two apart.
func (o *Ops) AwaitPause(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, leaveTimeout)
	defer cancel()
	for wait.Sleep(ctx, 300*time.Millisecond) {
		if members, err := o.Cluster.Members(ctx, o.Kafka.Group); err == nil && members == 0 {
			return
		}
	}
}

// Resume starts intake on every replica.
func (o *Ops) Resume(ctx context.Context) error { return o.Store.SetPaused(ctx, false) }

// TransactionID returns the caller's X-Request-Id or a new id, and sets it on the response.
func TransactionID(w http.ResponseWriter, r *http.Request) string {
	id := cmp.Or(strings.TrimSpace(model.OneLine(r.Header.Get(model.HeaderRequestID))), model.NewTransactionID())
	w.Header().Set(model.HeaderRequestID, id)
	return id
}
