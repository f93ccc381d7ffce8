package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"post-publication-combiner/internal/output"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
)

// listLimit bounds each list in an operator's answer.
const listLimit = 100

// Explanation answers "why is this document not there?".
type Explanation struct {
	UUID model.UUID `json:"uuid"`
	// State is one of never received, published, deleted, withdrawn, taken down and not sent.
	State   string   `json:"state"`
	Summary string   `json:"summary"`
	Names   []string `json:"names"`
	// Version is that of its last message, or 0.
	Version      int64     `json:"version"`
	LastModified time.Time `json:"lastModified,omitzero"`
	// Events has the newest first.
	Events       []store.Entry         `json:"events"`
	Dependencies store.Neighbours      `json:"dependencies"`
	Dependants   store.Neighbours      `json:"dependants"`
	Pending      []store.Work          `json:"pending"`
	Takedowns    []store.TakedownEntry `json:"takedowns"`
	Outputs      []output.State        `json:"outputs"`
}

func (s *Server) explain(ctx context.Context, id model.UUID) (*Explanation, error) {
	rows, err := s.DB.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	row := &rows[0]
	e := &Explanation{UUID: id, Version: row.Version}
	if row.Time != 0 {
		e.LastModified = time.UnixMicro(int64(row.Time)).UTC()
	}
	var failures [6]error
	e.Events, failures[0] = row.History()
	e.Names, failures[1] = s.DB.Names(ctx, id)
	e.Dependencies, e.Dependants, failures[2] = s.DB.Neighbours(ctx, id, listLimit)
	e.Pending, failures[3] = s.DB.PendingFor(ctx, id, listLimit)
	e.Takedowns, failures[4] = s.DB.Takedowns(ctx, id)
	e.Outputs, failures[5] = s.Outputs.Explain(ctx, id)
	slices.Reverse(e.Events)
	e.State, e.Summary = describe(row, e)
	return e, errors.Join(failures[:]...)
}

func describe(row *store.Document, e *Explanation) (state, summary string) {
	switch {
	case row.Takedown&store.WholeDocument != 0:
		state, summary = "taken down", "An operator has taken it down."
	case row.Revision == 0:
		return "never received", "No event about this document has been received."
	case row.Public:
		state, summary = "published", "Its content is out."
	case row.Presence == model.Deleted:
		state, summary = "deleted", "Its publisher has deleted it."
	case row.Version != 0:
		state, summary = "withdrawn", "Its last message is a delete, although its publisher has not deleted it."
	default:
		state, summary = "not sent", "No message about it has been sent."
	}
	if i := slices.IndexFunc(e.Pending, func(w store.Work) bool { return w.Error != "" }); i >= 0 {
		summary += fmt.Sprintf(" Work is waiting to be tried again (%s): %s.", e.Pending[i].Kind, e.Pending[i].Error)
	} else if len(e.Events) > 0 && e.Events[0].Reason != "" && state != "deleted" && state != "taken down" {
		summary += fmt.Sprintf(" At its last event, %s.", e.Events[0].Reason)
	}
	return state, summary
}
