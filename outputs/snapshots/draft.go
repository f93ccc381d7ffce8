package snapshots

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"post-publication-combiner/clients"
	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/output"
)

// completeKind gives a message's snapshot its draft, so that no message waits for the editing system. The key is the snapshot's address.
const completeKind queue.Kind = "snapshot-draft"

const (
	// draftWindow is how long after a message today's draft still says something about that moment.
	draftWindow = time.Minute
	// draftTimeout is how long a snapshot waits for its draft.
	draftTimeout = 10 * time.Second
)

func (a *Archive) completeWorker() queue.Worker {
	return queue.Worker{Kind: completeKind, Slots: 128, Do: queue.Each(a.complete), LongestBackoff: 5 * time.Second}
}

// complete lets a pending snapshot be listed and written, with its draft if that can be had.
func (a *Archive) complete(ctx context.Context, job *queue.Job) error {
	at := parseAddress(job.Key)
	memory := a.env.Budget.Lease(budget.Output)
	defer memory.Release()
	var draft *model.Document
	var noDraft error
	if time.Since(job.Written) <= draftWindow {
		draft, noDraft = a.fetchDraft(ctx, at.id, job.TransactionID)
	}
	if err := memory.Grow(ctx, 3*job.Size); err != nil {
		return err
	}
	s, found, err := a.withDraft(a.env.DB.Read(ctx), at, draft)
	if err != nil || !found {
		return err
	}
	return a.env.Write(ctx, name, func(tx sqldb.Querier) error {
		if completed, err := completeSnapshot(tx, at, s); !completed {
			return err
		}
		if noDraft != nil {
			if err := output.Report(tx, name, at.id, fmt.Sprint("its newest snapshot lacks the draft: ", noDraft)); err != nil {
				return err
			}
		}
		a.files.Mark(tx, job.Key, queue.Normal, s.size)
		return nil
	})
}

func (a *Archive) withDraft(q sqldb.Querier, at address, draft *model.Document) (s snapshot, found bool, err error) {
	s, found, err = loadPending(q, at)
	if err != nil || !found {
		return s, false, err
	}
	var known struct {
		Metadata metadata `json:"metadata"`
	}
	if err := json.Unmarshal(s.info, &known, lenient); err != nil {
		return s, false, err
	}
	text, err := appendExpanded(nil, s.live)
	if err != nil {
		return s, false, err
	}
	message, err := model.ParseMessage(text)
	if err != nil {
		return s, false, err
	}
	s, err = a.compose(known.Metadata.Reason, message, draft)
	return s, true, err
}

// fetchDraft is nil where the document has none, or there is no source of drafts.
func (a *Archive) fetchDraft(ctx context.Context, id model.UUID, transactionID string) (*model.Document, error) {
	if a.env.Drafts == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, draftTimeout)
	defer cancel()
	return a.env.Drafts.Get(ctx, clients.Caller{TransactionID: transactionID}, id)
}
