package ops

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
)

const (
	maxReindexNames = 10_000
	maxRate         = 1_000_000
)

// ReindexRequest names documents, or asks for all. A filter without names also means all.
type ReindexRequest struct {
	Names []string `json:"names,omitempty"`
	All   bool     `json:"all,omitzero"`
	// Since and Until are dates or times of publication, and inclusive.
	Since string `json:"since,omitempty"`
	Until string `json:"until,omitempty"`
	Type  string `json:"type,omitempty"`
	// To is "forced", as by default, or "combined".
	To     string `json:"to,omitempty"`
	Rate   int    `json:"rate"`
	DryRun bool   `json:"dryRun,omitzero"`
}

// ReindexPlan is the answer to a ReindexRequest.
type ReindexPlan struct {
	// UUIDs lists the documents that the request's names resolve to.
	UUIDs []model.UUID `json:"uuids"`
	// Known counts the documents that the service knows, for a reindex of all. The document store may list more.
	Known int `json:"known,omitzero"`
}

func checkRate(rate int) error {
	if rate < 1 || rate > maxRate {
		return web.Errorf(http.StatusBadRequest, "rate must be from 1 to %d documents a second", maxRate)
	}
	return nil
}

func (r ReindexRequest) selection() (selection store.Selection, err error) {
	selection.Type = strings.TrimSpace(r.Type)
	switch strings.ToLower(strings.TrimSpace(r.To)) {
	case "combined":
		selection.Combined = true
	case "", "forced":
	default:
		return selection, web.Errorf(http.StatusBadRequest, "to is %.80q, and not forced or combined", r.To)
	}
	selection.Since, err = parseBound("since", r.Since)
	if err != nil {
		return selection, err
	}
	selection.Until, err = parseBound("until", r.Until)
	if err != nil {
		return selection, err
	}
	if len(strings.TrimSpace(r.Until)) == len(time.DateOnly) { // A date stands for the whole day.
		selection.Until = selection.Until.Add(24*time.Hour - time.Nanosecond)
	}
	if !selection.Until.IsZero() && selection.Until.Before(selection.Since) {
		return selection, web.Errorf(http.StatusBadRequest, "until is before since")
	}
	return selection, nil
}

// parseBound parses a date, a time, or an age such as 48h. It returns the zero time for "".
func parseBound(name, text string) (time.Time, error) {
	text = strings.TrimSpace(text)
	if bound, ok := model.ParseTime(text); ok || text == "" {
		return bound, nil
	}
	var ago time.Duration
	if config.Duration(&ago).Set(text) == nil {
		return time.Now().Add(-ago), nil
	}
	return time.Time{}, web.Errorf(http.StatusBadRequest,
		"%s is %.80q, and not a date such as 2026-03-01, a time such as 2026-03-01T09:00:00Z, or an age such as 48h or 7d", name, text)
}

// Reindex queues documents to be sent again.
func (o *Ops) Reindex(ctx context.Context, request ReindexRequest, transactionID string) (plan ReindexPlan, err error) {
	selection, err := request.selection()
	if err != nil {
		return plan, err
	}
	named := len(request.Names) > 0
	asksForBoth := request.All && named
	asksForNothing := !request.All && !named && !selection.Filters()
	switch {
	case asksForBoth || asksForNothing:
		return plan, web.Errorf(http.StatusBadRequest, `give either {"names":[…]} or {"all":true}`)
	case len(request.Names) > maxReindexNames:
		return plan, web.Errorf(http.StatusBadRequest, "names has more than %d entries", maxReindexNames)
	}
	if err := checkRate(request.Rate); err != nil {
		return plan, err
	}
	for _, name := range request.Names {
		id, err := o.Resolve(ctx, name)
		if err != nil {
			return plan, err
		}
		plan.UUIDs = append(plan.UUIDs, id)
	}
	slices.Sort(plan.UUIDs)
	plan.UUIDs = slices.Compact(plan.UUIDs)
	if !named {
		plan.Known, err = o.Store.CountDocuments(ctx)
	}
	if err != nil || request.DryRun {
		return plan, err
	}
	if !named {
		if err := o.admitListing(ctx, selection); err != nil {
			return plan, err
		}
	}
	return plan, o.Store.StartReindex(ctx, plan.UUIDs, selection, request.Rate, transactionID)
}

// selective is a tally that is 1 if the last reindex of all documents had a filter or went to the combined topic, and otherwise 0.
const selective store.Tally = "selective"

// admitListing refuses a reindex of all documents while another runs, unless neither has a selection. Documents that are queued already
// would keep the earlier reindex's selection.
func (o *Ops) admitListing(ctx context.Context, selection store.Selection) error {
	progress, err := o.Store.ReindexProgress(ctx)
	if err != nil {
		return err
	}
	last, err := o.Store.Tallies(ctx, store.ListForReindex)
	if err != nil {
		return err
	}
	isSelective := 0
	if selection != (store.Selection{}) {
		isSelective = 1
	}
	if progress.Running && (isSelective == 1 || last[selective] == 1) {
		return web.Errorf(http.StatusConflict,
			"another reindex is running; wait for it, or cancel it in the console or with DELETE /admin/reindex")
	}
	return o.Store.SetTally(ctx, store.ListForReindex, selective, isSelective)
}
