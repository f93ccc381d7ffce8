package console

import (
	"context"
	"net/http"
	"strconv"
	"strings"

	"post-publication-combiner/app/ops"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/passes"
	"post-publication-combiner/processor/rules"
)

const maxFormBytes = 4 << 20

// action is what a button does. Its subject is in the query, so that the log of changes names it.
type action struct {
	run func(press) error
	// next is the page that shows the result, unless the button was on a document's page. notice is the message on that page.
	next, notice string
}

// press is one use of a button.
type press struct {
	*http.Request
	// uuid is the document that the query names, or "".
	uuid          model.UUID
	transactionID string
}

func withoutForm(do func(context.Context) error) func(press) error {
	return func(p press) error { return do(p.Context()) }
}

// action returns the action with a name, or the zero action.
func (c *Console) action(name string) action {
	switch name {
	case "retry":
		return action{c.retry, "/failures",
			"Failed work is being tried again, and held documents are being looked at again. What has not changed stays listed."}
	case "replay":
		return action{c.replayLetter, "/failures", "The record went through intake again. It stays in this list, marked as replayed."}
	case "take-down":
		return action{c.takedown(false), "/takedowns", "The takedown is stored. This page says when it has reached everything."}
	case "restore":
		return action{c.takedown(true), "/takedowns",
			"The takedown is undone. The document's page says whether anything holds up its return."}
	case "restore-snapshot":
		return action{c.restoreSnapshot, "",
			"The snapshot is stored as the document's newest revision. Its message is on its way, unless it is taken down."}
	case "reindex":
		return action{c.beginReindex, "/reindex", "The reindex has been accepted. It gives way to live events."}
	case "cancel-reindex":
		return action{withoutForm(c.ops.Store.CancelReindex), "/reindex", "The reindex is cancelled. What it had not sent is dropped."}
	case "audit":
		return action{c.beginAudit, "/audit", "The pass has been accepted. It gives way to live events."}
	case "cancel-audit":
		return action{withoutForm(c.ops.Store.CancelAudit), "/audit",
			"The pass is cancelled. None of the harmful changes that it found goes by itself."}
	case "dismiss":
		return action{c.decideHolds(ops.AuditRequest{Dismiss: true}), "/audit",
			"The changes are dismissed, and their documents stay as they are."}
	case "confirm":
		return action{c.decideHolds(ops.AuditRequest{Confirm: true}), "/audit",
			"The changes are going through. Each is checked once more first."}
	case "pause":
		return action{withoutForm(c.ops.Pause), "", "Intake is pausing on all replicas. New events wait in Kafka."}
	case "resume":
		return action{withoutForm(c.ops.Resume), "", "Intake is resuming on all replicas."}
	}
	return action{}
}

func (c *Console) act(w http.ResponseWriter, r *http.Request) error {
	name, query := web.Param(r, "action"), r.URL.Query()
	chosen := c.action(name)
	id, ok := model.ParseUUID(query.Get("uuid"))
	switch {
	case chosen.run == nil:
		return web.Errorf(http.StatusNotFound, "the console has no such action")
	case !ok && query.Has("uuid"):
		return web.Errorf(http.StatusBadRequest, "%.80q is not a UUID", query.Get("uuid"))
	case ok && query.Get("on") == "document":
		chosen.next = "/documents/" + string(id)
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	if err := r.ParseForm(); err != nil {
		return web.Errorf(http.StatusBadRequest, "the form cannot be read: %v", err)
	}
	if err := chosen.run(press{r, id, ops.TransactionID(w, r)}); err != nil {
		return err
	}
	return redirect(w, r, chosen.next+"?done="+name)
}

func (c *Console) retry(p press) error {
	_, err := c.ops.Retry(p.Context(), p.uuid)
	return err
}

func (c *Console) replayLetter(p press) error {
	at, err := ops.ParsePosition(p.Form.Get("partition"), p.Form.Get("offset"))
	if err != nil {
		return err
	}
	result, err := c.ops.Replay(p.Context(), at)
	if result.Error != "" {
		return web.Errorf(http.StatusUnprocessableEntity, "the record still cannot be used, so its publisher has to send a mended one: %s",
			result.Error)
	}
	return err
}

func (c *Console) takedown(undo bool) func(press) error {
	return func(p press) error {
		scope, known := map[string]rules.Scope{"document": rules.WholeDocument, "recipes": rules.RecipesOnly}[p.Form.Get("scope")]
		if p.uuid == "" || !known {
			return web.Errorf(http.StatusBadRequest, "a takedown needs a uuid, and a scope of document or recipes")
		}
		return c.ops.Takedown(p.Context(), ops.TakedownRequest{
			Name: string(p.uuid), By: web.CallerOf(p.Request).KeyName, Reason: p.Form.Get("reason"), Scope: scope, Undo: undo,
			TransactionID: p.transactionID,
		})
	}
}

// rate returns the form's rate, or otherwise if the form has none. A rate that is not a number becomes 0, which package ops refuses.
func (p press) rate(otherwise int) int {
	if !p.Form.Has("rate") {
		return otherwise
	}
	rate, _ := strconv.Atoi(strings.TrimSpace(p.Form.Get("rate")))
	return rate
}

func (c *Console) beginReindex(p press) error {
	request := ops.ReindexRequest{All: p.Form.Has("all"), Since: p.Form.Get("since"), Until: p.Form.Get("until"), Type: p.Form.Get("type"),
		To: p.Form.Get("to")}
	for line := range strings.Lines(p.Form.Get("names") + "\n" + string(p.uuid)) {
		if name := strings.TrimSpace(line); name != "" {
			request.Names = append(request.Names, name)
		}
	}
	if !request.All && len(request.Names) == 0 {
		return web.Errorf(http.StatusBadRequest, "name at least one document")
	}
	offered, err := c.reindexPage(p.Context())
	if err != nil {
		return err
	}
	request.Rate = p.rate(offered.Offered)
	_, err = c.ops.Reindex(p.Context(), request, p.transactionID)
	return err
}

func (c *Console) beginAudit(p press) error {
	request := ops.AuditRequest{Rate: p.rate(passes.DefaultRate), DryRun: p.Form.Has("dry-run"), Policy: p.Form.Get("policy")}
	_, err := c.ops.StartAudit(p.Context(), request, p.transactionID)
	return err
}

// decideHolds confirms or dismisses the list that the page had when it was shown.
func (c *Console) decideHolds(request ops.AuditRequest) func(press) error {
	return func(p press) error {
		request.List = p.Form.Get("list")
		_, err := c.ops.StartAudit(p.Context(), request, p.transactionID)
		return err
	}
}
