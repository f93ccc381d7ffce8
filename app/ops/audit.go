package ops

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
)

// oldestCheckTTL is the longest that oldestCheck's result is cached. It is long, since the query reads every document's row.
const oldestCheckTTL = 10 * time.Minute

// Audit is the audit's progress. Its counts add up the last full pass and the background audit.
type Audit struct {
	// Running is set during a full pass.
	Running bool `json:"running"`
	store.AuditPass
	// Left counts the documents that the full pass has queued, and not checked yet.
	Left    int `json:"left"`
	Checked int `json:"checked"`
	// Repaired counts the documents that differed from upstream. WouldRepair counts them in a dry run.
	Repaired    int `json:"repaired"`
	WouldRepair int `json:"wouldRepair"`
	// PassChecked and PassRepaired are the full pass's parts of Checked and Repaired.
	PassChecked  int `json:"passChecked"`
	PassRepaired int `json:"passRepaired"`
	// Unseen counts the documents that the document store lists, and that the service has never seen.
	Unseen int `json:"unseen"`
	// Failed counts the documents that could not be checked.
	Failed int `json:"failed"`
	Holds
	// Settled is false while the brake has yet to decide on, or to apply, changes that a pass has found.
	Settled     bool      `json:"settled"`
	OldestCheck time.Time `json:"oldestCheck,omitzero"`
	// OldestCheckSeconds is the age of OldestCheck.
	OldestCheckSeconds int `json:"oldestCheckSeconds"`
	// Error says why the full pass cannot list the documents.
	Error string `json:"error,omitempty"`
}

// AuditReport is the audit's progress, with one page of its held changes and its findings.
type AuditReport struct {
	Audit
	// HeldChanges lists held changes of every kind of harm, although its JSON name mentions only removals.
	HeldChanges []HeldChange    `json:"heldRemovals"`
	Findings    []store.Finding `json:"findings"`
	// Titles has the titles of the documents in HeldChanges and Findings.
	Titles TitleMap `json:"titles"`
	// Next is the UUID after which the next page of both lists starts, or "" on the last page.
	Next model.UUID `json:"next,omitempty"`
}

// auditFigures returns the audit's progress. It reads Running first, so the counts are final whenever Running is false.
func (o *Ops) auditFigures(ctx context.Context) (a Audit, err error) {
	a.Running, err = o.Store.Auditing(ctx)
	if err != nil {
		return a, err
	}
	var failures [8]error
	var full, background map[store.Tally]int
	var left, released queue.Backlog
	var failing []queue.Job
	a.AuditPass, failures[0] = o.Store.AuditPass(ctx)
	left, failures[1] = o.Store.Total(ctx, store.Audit)
	a.Holds, failures[2] = o.holds(ctx)
	released, failures[3] = o.Store.Total(ctx, store.Released)
	full, failures[4] = o.Store.Tallies(ctx, store.Audit)
	background, failures[5] = o.Store.Tallies(ctx, store.BackgroundAudit)
	failing, failures[6] = o.Store.Failing(ctx, 1, store.ListForAudit)
	a.OldestCheck, failures[7] = o.oldestCheck(ctx)

	a.Left = left.Count
	a.Unseen = full[store.Unseen]
	a.Failed = full[store.Failed]
	// A pass is not over until its harmful changes have gone out, or are held for an operator.
	auditIsSettled := released.Count == released.Failing && !a.weighing[store.Audit]
	a.Running = a.Running || !auditIsSettled
	a.Settled = auditIsSettled && !a.weighing[store.Reindex]
	a.PassChecked = full[store.Checked]
	if a.DryRun {
		a.WouldRepair = full[store.Repaired]
	} else {
		a.PassRepaired = full[store.Repaired]
	}
	a.Checked, a.Repaired = a.PassChecked+background[store.Checked], a.PassRepaired+background[store.Repaired]
	a.OldestCheckSeconds = int(secondsSince(a.OldestCheck))
	for _, job := range failing {
		a.Error = job.Error
	}
	return a, errors.Join(failures[:]...)
}

// oldestCheck returns when the least recently checked document was checked. The result is cached for a thousand times as long as the query
// took, so a small database always gives a current value.
func (o *Ops) oldestCheck(ctx context.Context) (oldest time.Time, err error) {
	o.oldest.Lock()
	defer o.oldest.Unlock()
	if started := time.Now(); started.After(o.oldest.until) {
		o.oldest.check, err = o.Store.OldestCheck(ctx)
		if err == nil {
			o.oldest.until = started.Add(min(1000*time.Since(started), oldestCheckTTL))
		}
	}
	return o.oldest.check, err
}

// AuditReport returns the audit's progress, and the page of both lists that starts after a UUID. Pass "" for the first page.
func (o *Ops) AuditReport(ctx context.Context, after model.UUID) (report AuditReport, err error) {
	report.Audit, err = o.auditFigures(ctx)
	if err != nil {
		return report, err
	}
	report.HeldChanges, err = o.heldChanges(ctx, after)
	if err != nil {
		return report, err
	}
	report.Findings, err = o.Store.Findings(ctx, after, ListLimit)
	if err != nil {
		return report, err
	}
	if len(report.Findings) == ListLimit {
		report.Next = report.Findings[ListLimit-1].UUID
	}
	if len(report.HeldChanges) == ListLimit && (report.Next == "" || report.HeldChanges[ListLimit-1].UUID < report.Next) {
		report.Next = report.HeldChanges[ListLimit-1].UUID
	}
	var ids []model.UUID
	isOnNextPage := func(f store.Finding) bool { return report.Next != "" && f.UUID > report.Next }
	report.Findings = slices.DeleteFunc(report.Findings, isOnNextPage)
	report.HeldChanges = slices.DeleteFunc(report.HeldChanges, func(c HeldChange) bool { return isOnNextPage(c.Finding) })
	for _, finding := range report.Findings {
		ids = append(ids, finding.UUID)
	}
	for _, change := range report.HeldChanges {
		ids = append(ids, change.UUID)
	}
	report.Titles, err = o.TitleMap(ctx, ids)
	return report, err
}

// AuditRequest starts a full pass, or else confirms or dismisses held changes.
type AuditRequest struct {
	Rate   int  `json:"rate"`
	DryRun bool `json:"dryRun,omitzero"`
	// Policy is the address of another agent to ask. It makes the pass a dry run.
	Policy  string `json:"policy,omitempty"`
	Confirm bool   `json:"confirm,omitzero"`
	Dismiss bool   `json:"dismiss,omitzero"`
	// List is the name of the list that the operator has seen.
	List string `json:"list,omitempty"`
}

// AuditStarted is the answer to an AuditRequest.
type AuditStarted struct {
	DryRun bool `json:"dryRun"`
	// Confirmed counts the changes that were let through, and Dismissed the changes that were refused.
	Confirmed int64 `json:"confirmed"`
	Dismissed int64 `json:"dismissed"`
}

// decideHolds confirms or dismisses a list.
func (o *Ops) decideHolds(ctx context.Context, request AuditRequest) (done AuditStarted, err error) {
	if request.Confirm == request.Dismiss || request.DryRun || request.Policy != "" {
		return done, web.Errorf(http.StatusBadRequest, "a list is either confirmed or dismissed, and neither can be part of a dry run")
	}
	list, err := o.chooseList(ctx, request.List)
	if err != nil {
		return done, err
	}
	if request.Confirm {
		done.Confirmed, err = o.Store.ConfirmHolds(ctx, list)
	} else {
		done.Dismissed, err = o.Store.DismissHolds(ctx, list)
	}
	return done, err
}

// StartAudit starts a full pass, or confirms or dismisses held changes if the request says so. A new pass replaces a running pass, except
// that a dry run may replace only another dry run.
func (o *Ops) StartAudit(ctx context.Context, request AuditRequest, transactionID string) (started AuditStarted, err error) {
	if request.Confirm || request.Dismiss || request.List != "" {
		return o.decideHolds(ctx, request)
	}
	pass := store.AuditPass{Started: time.Now().UTC(), Rate: request.Rate, Policy: strings.TrimSpace(request.Policy), Asked: true}
	pass.DryRun = request.DryRun || pass.Policy != ""
	if err := checkRate(pass.Rate); err != nil {
		return started, err
	}
	if pass.DryRun {
		if err := o.refuseWhileRepairing(ctx); err != nil {
			return started, err
		}
	}
	if pass.Policy != "" {
		if !isPlainWebAddress(pass.Policy) {
			return started,
				web.Errorf(http.StatusBadRequest, "policy is not an http or https URL without a password, such as http://localhost:8181")
		}
		if err := o.Passes.TryPolicy(ctx, pass.Policy); err != nil {
			return started, web.Errorf(http.StatusBadRequest, "the agent at policy cannot be asked: %v", err)
		}
	}
	return AuditStarted{DryRun: pass.DryRun}, o.Store.StartAudit(ctx, pass, transactionID)
}

// isPlainWebAddress reports whether a text is an http or https URL without a user's name or password.
func isPlainWebAddress(text string) bool {
	address, err := url.Parse(text)
	if err != nil {
		return false
	}
	isWeb := address.Scheme == "http" || address.Scheme == "https"
	return isWeb && address.Host != "" && address.User == nil
}

// refuseWhileRepairing returns a 409 while a real pass runs, so that a dry run cannot end the pass that applies a new policy.
func (o *Ops) refuseWhileRepairing(ctx context.Context) error {
	if repairing, err := o.isRepairing(ctx); !repairing {
		return err
	}
	return web.Errorf(http.StatusConflict,
		"a full pass is running, which a dry run would end; wait for it, or cancel it in the console or with DELETE /admin/audit")
}

// isRepairing reports whether a full pass other than a dry run is running.
func (o *Ops) isRepairing(ctx context.Context) (bool, error) {
	if running, err := o.Store.Auditing(ctx); !running {
		return false, err
	}
	current, err := o.Store.AuditPass(ctx)
	return err == nil && !current.DryRun, err
}
