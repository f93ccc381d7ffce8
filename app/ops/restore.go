package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/clients/content"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story"
	"post-publication-combiner/outputs/output"
	"post-publication-combiner/processor/rules"
)

// Restoration is a snapshot's document, and what publishing it again changes.
type Restoration struct {
	UUID     model.UUID `json:"uuid"`
	Snapshot string     `json:"snapshot"`
	Title    string     `json:"title"`
	// Document is as its publisher sent it, and Annotations is a list.
	Document    jsontext.Value `json:"document"`
	Annotations jsontext.Value `json:"annotations"`
	Changes     Changes        `json:"changes"`
	// CanPublish is false with an external store. The document's publisher then has to send it again.
	CanPublish bool `json:"canPublish"`
	Published  bool `json:"published"`
	// TakenDown is set if a takedown keeps the document from the public even after the restore.
	TakenDown bool `json:"takenDown"`
	// ETag is the ETag of the stored document that Changes starts from, or "" if none is stored.
	ETag string `json:"etag"`
}

// edition is a document with its annotations. Either may be nil.
type edition struct{ document, annotations jsontext.Value }

func editionOf(message *model.Message) (e edition) {
	if message == nil || message.Content == nil {
		return e
	}
	e.document = message.Content.Raw
	if internal := message.Combination().Internal; internal.HasAnnotations() {
		e.annotations = internal.Get("annotations")
	}
	return e
}

func (e edition) json() []byte {
	return fmt.Appendf(nil, `{"document":%s,"annotations":%s}`, cmp.Or(string(e.document), "{}"), cmp.Or(string(e.annotations), "[]"))
}

// PlanRestore returns what restoring a snapshot would change, and changes nothing.
func (o *Ops) PlanRestore(ctx context.Context, name, timestamp string) (*Restoration, error) {
	keeper := o.Outputs.SnapshotKeeper()
	if keeper == nil {
		return nil, web.Errorf(http.StatusNotFound, "snapshots is not among the OUTPUTS")
	}
	id, err := o.ResolveOne(ctx, name)
	if err != nil {
		return nil, err
	}
	message, err := keeper.Message(ctx, id, timestamp)
	if err != nil {
		return nil, err
	}
	then := editionOf(message)
	if then.document == nil {
		return nil, web.Errorf(http.StatusUnprocessableEntity,
			"the snapshot of %s holds no published document; choose an earlier one", timestamp)
	}
	rows, err := o.Store.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	plan := &Restoration{
		UUID: id, Snapshot: timestamp, Title: story.Title(message.Content), Document: then.document,
		Annotations: rawjson.Array(rawjson.Elements(then.annotations)),
		CanPublish:  o.Content != nil, TakenDown: rows[0].Takedown.Has(rules.WholeDocument),
	}
	var now edition
	if plan.CanPublish {
		now, plan.ETag, err = o.storedEdition(ctx, id)
	} else {
		now, err = lastEdition(ctx, keeper, id)
	}
	if err != nil {
		return nil, err
	}
	patch, err := keeper.Patch(now.json(), then.json())
	plan.Changes = ChangesOf(now.json(), patch)
	return plan, err
}

// storedEdition returns the live edition and its ETag. If only a draft or a scheduled edition is stored, it returns just that ETag.
func (o *Ops) storedEdition(ctx context.Context, id model.UUID) (e edition, etag string, err error) {
	editions, err := o.Content.Editions(ctx, id)
	if err != nil || len(editions) == 0 {
		return e, "", err
	}
	live, err := o.Content.GetEdition(ctx, id, content.LiveEdition, nil)
	if refusal, ok := errors.AsType[*web.Error](err); ok && refusal.Status == http.StatusNotFound {
		return e, editions[0].ETag(), nil
	}
	if err != nil {
		return e, "", err
	}
	annotations, err := o.Content.Annotations(ctx, id)
	return edition{live.Body, annotations}, live.ETag(), err
}

// lastEdition returns the newest snapshot's edition. It does not ask the external store, since a restore is most needed
// while that store is in trouble.
func lastEdition(ctx context.Context, keeper output.SnapshotKeeper, id model.UUID) (edition, error) {
	snapshots, _, err := keeper.Snapshots(ctx, id, "")
	if err != nil || len(snapshots) == 0 {
		return edition{}, err
	}
	message, err := keeper.Message(ctx, id, snapshots[0].Timestamp)
	return editionOf(message), err
}

// Restore stores a snapshot's document and annotations as a new write. With an outside store it is PlanRestore.
func (o *Ops) Restore(ctx context.Context, name, timestamp string, request content.Request) (*Restoration, error) {
	plan, err := o.PlanRestore(ctx, name, timestamp)
	if err != nil || !plan.CanPublish {
		return plan, err
	}
	document, err := model.ParseDocument(plan.Document)
	if err != nil {
		return nil, err
	}
	// An external store may have kept the document under a UUID that the document itself does not contain.
	if id, _ := story.Identify(document); id != plan.UUID {
		return nil, web.Errorf(http.StatusUnprocessableEntity,
			"the snapshot's document does not say that it is %s; download it, add that uuid, and publish it", plan.UUID)
	}
	var annotations jsontext.Value
	if rawjson.HasElements(plan.Annotations) {
		annotations = plan.Annotations
	}
	if err := o.Content.Replace(ctx, document, annotations, request); err != nil {
		return nil, err
	}
	plan.Published = true
	return plan, nil
}
