package snapshots

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/buffers"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/current"
	"post-publication-combiner/outputs/output"
)

// noDraftDigest stands for no draft. It is even, and every real digest is odd.
const noDraftDigest = 2

var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// snapshot is ready to be stored. live and preview are compressed, and size is their size before compression.
type snapshot struct {
	live, preview, info []byte
	size                int
	draft               model.Digest
	// empty is set where there is neither a message nor a draft.
	empty bool
	// pending is set if the snapshot's draft has yet to be fetched.
	pending bool
}

type info struct {
	Metadata metadata       `json:"metadata"`
	Summary  jsontext.Value `json:"summary"`
}

type metadata struct {
	Reason string `json:"reason"`
}

// Apply implements output.Applier.
func (a *Archive) Apply(_ context.Context, given *output.Message, _ *budget.Lease) (output.Change, error) {
	message := given.Message.Message
	digest, err := digestOf(message.Members.Without("version").Without("trigger").Without("contentUri"))
	if err != nil {
		return nil, output.Reject(err)
	}
	s, err := a.compose(reason(message), message, nil)
	if err != nil {
		return nil, output.Reject(err)
	}
	sent := time.UnixMicro(min(message.Version, time.Now().UnixMicro()))
	s.pending = a.env.Drafts != nil && time.Since(sent) <= draftWindow
	var stored document
	return output.Change{
		func(tx sqldb.Querier) error { return tx.Send(readingDocument(message.UUID, &stored)) },
		func(tx sqldb.Querier) error { return a.addIfChanged(tx, stored, message, digest, s, sent) },
	}, nil
}

// addIfChanged stores a message's snapshot, unless the message has the digest of the document's last one or an erasure covers it.
func (a *Archive) addIfChanged(
	tx sqldb.Querier, d document, message *model.Message, digest model.Digest, s snapshot, sent time.Time,
) error {
	if d.digest == digest {
		return nil
	}
	d.digest = digest
	if d.erased.covers(message) {
		return saveDigest(tx, d)
	}
	where, err := add(tx, d, s, sent)
	if err != nil {
		return err
	}
	if !s.pending {
		a.files.Mark(tx, where.String(), queue.Normal, s.size)
		return nil
	}
	tx.Defer(queue.Add(queue.Job{
		Kind: completeKind, Key: where.String(), Written: sent, Size: int64(s.size),
		TransactionID: message.Headers.Get(model.HeaderRequestID),
	})...)
	return nil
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

// compose makes a snapshot. The message and the draft may each be nil.
func (a *Archive) compose(reason string, message *model.Message, draft *model.Document) (s snapshot, err error) {
	s = snapshot{draft: noDraftDigest, empty: message == nil && draft == nil}
	live, preview := jsontext.Value("null"), jsontext.Value("null")
	if message != nil {
		live = message.Body
	}
	if draft != nil {
		preview = draft.Raw
		s.draft, err = digestOf(draft.Object)
		if err != nil {
			return s, err
		}
	}
	s.live, s.preview = buffers.Compress(live), buffers.Compress(preview)
	s.size = len(live) + len(preview)
	s.info, err = json.Marshal(info{metadata{reason}, a.summarise(message, draft)}, lenient)
	return s, err
}

// composeCurrent reads a document, and composes a snapshot of its last message.
func (a *Archive) composeCurrent(
	tx sqldb.Querier, id model.UUID, reason string, draft *model.Document,
) (d document, s snapshot, err error) {
	d, err = readDocument(tx, id)
	if err != nil {
		return d, s, err
	}
	message, err := lastMessage(tx, id)
	if err != nil {
		return d, s, err
	}
	s, err = a.compose(reason, message, draft)
	return d, s, err
}

var oldCopies = output.OldCopies{Table: "snapshot_documents", Column: "live"}

// lastMessage is nil for a document that has had none.
func lastMessage(q sqldb.Querier, id model.UUID) (*model.Message, error) {
	message, err := current.Stored(q, id)
	if message != nil || err != nil {
		return message, err
	}
	record, err := oldCopies.Read(q, id)
	if record == nil {
		return nil, err
	}
	return model.ParseMessage(record)
}

// add stores a snapshot. Its timestamp is always above the document's last, so that no snapshot replaces another.
func add(tx sqldb.Querier, d document, s snapshot, at time.Time) (address, error) {
	where := address{d.id, max(timestamp(at.UnixMilli()), d.newest+1)}
	if d.scheduled != s.draft && !s.pending {
		d.scheduled = 0
	}
	return where, tx.Send(adding(d, where.taken, s)...)
}

// addNow stores a snapshot that no message is the cause of, and marks its files.
func (a *Archive) addNow(tx sqldb.Querier, d document, s snapshot, priority queue.Priority) (address, error) {
	where, err := add(tx, d, s, time.Now())
	if err != nil {
		return where, err
	}
	a.files.Mark(tx, where.String(), priority, s.size)
	return where, nil
}
