package snapshots

import (
	"cmp"
	"context"
	"fmt"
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
	// draftTimeout is how long a snapshot waits for its draft.
	draftTimeout = 10 * time.Second
	// noDraftDigest is even, which no draft's is.
	noDraftDigest = 2
)

// snapshot is ready to be stored: live and preview are compressed, and size is theirs before that.
type snapshot struct {
	live, preview, info []byte
	size                int
	draft               model.Digest
	// empty is set where there is neither a message nor a draft.
	empty bool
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
	live, err := splitMessage(message)
	if err != nil {
		return nil, output.Reject(err)
	}
	digest, err := digestOf(live.members.Without("version").Without("trigger").Without("contentUri"))
	if err != nil {
		return nil, output.Reject(err)
	}
	sent := time.UnixMicro(min(message.Version, time.Now().UnixMicro()))
	var draft *model.Document
	var noDraft error
	if a.env.Drafts != nil && time.Since(sent) <= draftWindow {
		unchanged, err := hasDigest(a.env.DB.Read(ctx), message.UUID, digest)
		if err == nil && !unchanged {
			draft, noDraft = a.fetchDraft(ctx, message.UUID, message.Headers.Get(model.HeaderRequestID))
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
	}
	s, err := a.compose(reason(message), live, draft)
	if err != nil {
		return nil, output.Reject(err)
	}
	return func(tx sqldb.Querier) error {
		d, err := lockDocument(tx, message.UUID)
		if err != nil {
			return err
		}
		if d.digest == digest {
			return saveMessage(tx, d.id, s.live)
		}
		d.digest, d.message = digest, s.live
		_, err = a.add(tx, d, s, sent, queue.Normal)
		if err != nil || noDraft == nil {
			return err
		}
		return output.Report(tx, name, d.id, fmt.Sprint("its newest snapshot lacks the draft: ", noDraft))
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

// split is a message that has been scanned once, for its digest and its summary. It is zero where there is none.
type split struct {
	text    jsontext.Value
	members rawjson.Object
	content *model.Document
}

func splitMessage(message *model.Message) (split, error) {
	members, err := rawjson.ParseObject(message.Body)
	return split{message.Body, members, message.Content}, err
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

// compose takes nil for a missing draft.
func (a *Archive) compose(reason string, live split, draft *model.Document) (s snapshot, err error) {
	s = snapshot{draft: noDraftDigest, empty: live.text == nil && draft == nil}
	preview := jsontext.Value("null")
	if live.text == nil {
		live.text = []byte("null")
	}
	if draft != nil {
		preview = draft.Raw
		s.draft, err = digestOf(draft.Object)
		if err != nil {
			return s, err
		}
	}
	summary := a.summarise(live, draft)
	s.live, s.preview = s2.Encode(nil, live.text), s2.Encode(nil, preview)
	s.size = len(live.text) + len(preview)
	s.info, err = json.Marshal(info{metadata{reason}, summary}, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return s, err
}

// composeCurrent locks a document, and composes a snapshot of its last message.
func (a *Archive) composeCurrent(
	tx sqldb.Querier, id model.UUID, reason string, draft *model.Document,
) (d document, s snapshot, err error) {
	d, err = lockDocument(tx, id)
	if err != nil {
		return d, s, err
	}
	text, err := lastMessage(tx, id)
	if err == nil {
		live := split{text: text, members: rawjson.ObjectOf(text)}
		if content := live.members.Get("content"); content.Kind() == '{' {
			live.content = &model.Document{Raw: content, Object: rawjson.ObjectOf(content)}
		}
		s, err = a.compose(reason, live, draft)
	}
	return d, s, err
}

// add stores a snapshot of a locked document. Its timestamp is always above the last, so none replaces another.
func (a *Archive) add(tx sqldb.Querier, d document, s snapshot, at time.Time, priority queue.Priority) (address, error) {
	where := address{d.id, max(timestamp(at.UnixMilli()), d.newest+1)}
	if d.scheduled != s.draft {
		d.scheduled = 0
	}
	if err := insertSnapshot(tx, d, where.taken, s); err != nil {
		return where, err
	}
	return where, a.files.Mark(tx, where.String(), priority, s.size)
}
