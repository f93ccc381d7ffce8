package snapshots

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/s2"

	"post-publication-combiner/clients"
	"post-publication-combiner/internal/output"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
)

const (
	// draftWindow is how long after a message today's draft still says something about that moment.
	draftWindow = time.Minute
	// draftPatience is how long a snapshot waits for its draft.
	draftPatience = 10 * time.Second
	// maxSummaryBytes bounds a page of the list.
	maxSummaryBytes = 64 << 10
	// noDraftDigest is even, which no draft's is.
	noDraftDigest = 2
)

// snapshot is ready to be stored: live and preview are compressed, and size is theirs before that.
type snapshot struct {
	live, preview, info []byte
	size                int
	draft               model.Digest
}

type info struct {
	Metadata metadata       `json:"metadata"`
	Summary  jsontext.Value `json:"summary"`
}

type metadata struct {
	Reason string `json:"reason"`
}

// Apply implements output.Applier.
func (a *Archive) Apply(ctx context.Context, message *model.Message) (output.Change, error) {
	digest, err := stateDigest(message)
	if err != nil {
		return nil, output.Reject(err)
	}
	sent := time.UnixMicro(min(message.Version, time.Now().UnixMicro()))
	var draft *model.Document
	var noDraft error
	if a.env.Drafts != nil && time.Since(sent) <= draftWindow {
		unchanged, err := a.env.DB.Read(ctx).Row(`SELECT 1 FROM snapshot_documents WHERE uuid = $1 AND digest = $2`, string(message.UUID), int64(digest)).Scan(new(int))
		if err == nil && !unchanged {
			draft, noDraft = a.fetchDraft(ctx, message.UUID, message.Headers.Get(model.HeaderRequestID))
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
	}
	s, err := a.compose(reason(message), message.Body, draft)
	if err != nil {
		return nil, output.Reject(err)
	}
	return func(q sqldb.Querier) error {
		d, err := lock(q, message.UUID)
		if err == nil {
			_, err = q.Exec(`UPDATE snapshot_documents SET digest = $2, live = $3 WHERE uuid = $1`, string(d.id), int64(digest), s.live)
		}
		if err != nil || d.digest == digest {
			return err
		}
		if _, err := a.add(q, d, s, sent, queue.Normal); err != nil || noDraft == nil {
			return err
		}
		return output.Report(q, name, d.id, fmt.Sprint("its newest snapshot lacks the draft: ", noDraft))
	}, nil
}

func reason(message *model.Message) string {
	switch kind := message.Trigger.Kind; {
	case kind == model.TriggerWithdrawn:
		return "Withdrawn"
	case message.Deleted:
		return "Deleted"
	case kind == model.TriggerContent:
		return "Published"
	case kind == model.TriggerAnnotations:
		return "Annotations changed"
	case kind == model.TriggerDependency:
		return "Dependency changed"
	}
	return "Republished"
}

func stateDigest(message *model.Message) (model.Digest, error) {
	body, err := rawjson.ParseObject(message.Body)
	if err != nil {
		return 0, err
	}
	return digestOf(body.Without("version").Without("trigger").Without("contentUri"))
}

// fetchDraft is nil where the document has none, or there is no source of drafts.
func (a *Archive) fetchDraft(ctx context.Context, id model.UUID, transactionID string) (*model.Document, error) {
	if a.env.Drafts == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, draftPatience)
	defer cancel()
	return a.env.Drafts.Get(ctx, clients.Caller{TransactionID: transactionID}, id)
}

// compose takes nil for a missing message or draft.
func (a *Archive) compose(reason string, live []byte, draft *model.Document) (s snapshot, err error) {
	preview := jsontext.Value("null")
	if live == nil {
		live = preview
	}
	if s.draft = noDraftDigest; draft != nil {
		preview = draft.Raw
		if s.draft, err = digestOf(draft.Object); err != nil {
			return s, err
		}
	}
	whole := rawjson.Object{}.With("live", live).With("preview", preview)
	summary := whole.Cut(a.summaryFields)
	if len(summary) > maxSummaryBytes {
		share := maxSummaryBytes / len(a.summaryFields)
		summary = whole.Cut(slices.DeleteFunc(slices.Clone(a.summaryFields), func(path string) bool { return len(whole.Cut([]string{path})) > share }))
	}
	s.live, s.preview, s.size = s2.Encode(nil, live), s2.Encode(nil, preview), len(live)+len(preview)
	s.info, err = json.Marshal(info{metadata{reason}, summary}, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return s, err
}

// document is a row of snapshot_documents, without its message.
type document struct {
	id                model.UUID
	digest, scheduled model.Digest
	newest            timestamp
}

func lock(q sqldb.Querier, id model.UUID) (document, error) {
	d := document{id: id}
	_, err := q.Row(`INSERT INTO snapshot_documents (uuid) VALUES ($1) ON CONFLICT (uuid) DO UPDATE SET newest = snapshot_documents.newest
		RETURNING digest, scheduled, newest`, string(id)).Scan(&d.digest, &d.scheduled, &d.newest)
	return d, err
}

// lastMessage is nil for a document that has had none.
func lastMessage(q sqldb.Querier, id model.UUID) ([]byte, error) {
	var live []byte
	if _, err := q.Row(`SELECT live FROM snapshot_documents WHERE uuid = $1`, string(id)).Scan(&live); err != nil || live == nil {
		return nil, err
	}
	return s2.Decode(nil, live)
}

// add files a snapshot of a locked document. Its timestamp is always above the last, so none replaces another.
func (a *Archive) add(q sqldb.Querier, d document, s snapshot, at time.Time, priority queue.Priority) (address, error) {
	where := address{d.id, max(timestamp(at.UnixMilli()), d.newest+1)}
	if d.scheduled != s.draft {
		d.scheduled = 0
	}
	id, taken := string(d.id), int64(where.taken)
	if _, err := q.Exec(`UPDATE snapshot_documents SET newest = $2, scheduled = $3 WHERE uuid = $1`, id, taken, int64(d.scheduled)); err != nil {
		return where, err
	}
	if _, err := q.Exec(`UPDATE snapshots SET superseded = TRUE WHERE uuid = $1 AND taken = $2`, id, int64(d.newest)); err != nil {
		return where, err
	}
	if _, err := q.Exec(`INSERT INTO snapshots (uuid, taken, info, live, preview) VALUES ($1, $2, $3, $4, $5)`, id, taken, s.info, s.live, s.preview); err != nil {
		return where, err
	}
	return where, a.files.Mark(q, where.String(), priority, s.size)
}
