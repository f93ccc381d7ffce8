// Package snapshots keeps every state that a document has been in, with its draft, as files of the private bucket.
//
// A snapshot is committed to the database, which keeps its body until the bucket has it, and its summary for the list.
package snapshots

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/output"
)

const name = "snapshots"

//go:embed migrations
var migrations embed.FS

// Archive is the output.
type Archive struct {
	summaryFields       []string
	changesURL          string
	interval, retention time.Duration
	// removeBatch is how many snapshots one transaction deletes.
	removeBatch int
	// maxDiffTokens bounds a diff's time and memory.
	maxDiffTokens int

	env   *output.Env
	files *bucket.Syncer
	// diffing lets one diff at a time hold two snapshots.
	diffing sync.Mutex
}

// New returns the output, for OUTPUTS to choose.
func New() *Archive { return &Archive{removeBatch: 200, maxDiffTokens: 300_000} }

// Describe implements output.Output.
func (a *Archive) Describe() output.Description {
	return output.Description{
		Name: name, Migrations: migrations, PrivateBucket: true, EveryMessage: true, OldCopies: oldCopies,
		AroundRestore: aroundRestore, Unwanted: isErasedFile, Settings: a.settings(),
	}
}

func (a *Archive) settings() []config.Setting {
	return []config.Setting{
		{Flag: "snapshotSummaryFields", Env: "SNAPSHOT_SUMMARY_FIELDS", Usage: "dotted paths of a snapshot that its summary shows",
			Default: "live.deleted,live.lastModified,live.content.title,live.content.type,live.content.byline,preview.title",
			Value:   config.Each(a.addSummaryField)},
		{Flag: "draftChangesURL", Env: "DRAFT_CHANGES_URL", Usage: "address of the list of changed drafts, for scheduled snapshots",
			Value: config.HTTP(&a.changesURL)},
		{Flag: "snapshotInterval", Env: "SNAPSHOT_INTERVAL", Default: "5m", Usage: "how often that list is asked for",
			Value: config.Duration(&a.interval)},
		{Flag: "snapshotRetention", Env: "SNAPSHOT_RETENTION",
			Usage: "age at which snapshots are deleted, but for each document's newest; never by default",
			Value: config.Duration(&a.retention)},
	}
}

func (a *Archive) addSummaryField(path string) error {
	first, _, _ := strings.Cut(path, ".")
	if first != "live" && first != "preview" {
		return fmt.Errorf("%q starts with neither live nor preview", path)
	}
	a.summaryFields = append(a.summaryFields, path)
	return nil
}

// Open implements output.Output.
func (a *Archive) Open(env *output.Env, routes web.Routes) error {
	if a.changesURL != "" && env.Drafts == nil {
		return errors.New("DRAFT_CONTENT_URL is required with DRAFT_CHANGES_URL")
	}
	a.env = env
	a.files = &bucket.Syncer{Env: env.Files(), Kind: fileKind, Bucket: env.Private, Render: a.renderFiles}
	routes(http.MethodGet, routePrefix+"*", a.get)
	routes(http.MethodPost, routePrefix+"*", a.ofWholeDocument(a.takeOnRequest))
	routes(http.MethodDelete, routePrefix+"*", a.ofWholeDocument(a.erase))
	return nil
}

// Run implements output.Output.
func (a *Archive) Run(ctx context.Context) error {
	var loops sync.WaitGroup
	workers := []queue.Worker{a.completeWorker()}
	if a.changesURL != "" {
		workers = append(workers, a.draftWorkers()...)
		// This brings the next listing forward where SNAPSHOT_INTERVAL has been shortened. It fails only when ctx ends.
		_ = a.env.Queue.Add(ctx, queue.Job{Kind: listKind, Priority: queue.Routine, Due: time.Now().Add(a.interval)})
	}
	if a.retention > 0 {
		loops.Go(func() { wait.Repeat(ctx, a.env.Log, queue.Poll, "delete old snapshots", a.expire) })
	}
	bucket.Run(ctx, a.env.Queue, []*bucket.Syncer{a.files}, workers...)
	loops.Wait()
	return nil
}

// Explain implements output.Output.
func (a *Archive) Explain(ctx context.Context, id model.UUID) (string, error) {
	count, newest, err := countSnapshots(a.env.DB.Read(ctx), id)
	switch count {
	case 0:
		return "no snapshots", err
	case 1:
		return fmt.Sprint("1 snapshot, of ", newest), err
	}
	return fmt.Sprintf("%d snapshots, the newest of %s", count, newest), err
}

// Backlog implements output.Output.
func (a *Archive) Backlog(ctx context.Context) (int, error) {
	kinds := []queue.Kind{completeKind, fileKind}
	if a.changesURL != "" {
		kinds = append(kinds, draftKind, codeKind)
	}
	jobs, err := a.env.Queue.Total(ctx, kinds...)
	return jobs.Count, err
}
