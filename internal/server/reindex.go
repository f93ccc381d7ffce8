package server

import (
	"net/http"
	"slices"

	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/processor"
)

const (
	maxReindexNames = 10_000
	maxReindexRate  = 1_000_000
)

// ReindexRequest is the body of POST /admin/reindex.
type ReindexRequest struct {
	Names  []string `json:"names,omitempty"`
	All    bool     `json:"all,omitzero"`
	Rate   int      `json:"rate"`
	DryRun bool     `json:"dryRun,omitzero"`
}

// ReindexPlan is its answer.
type ReindexPlan struct {
	// UUIDs is what the names mean.
	UUIDs []model.UUID `json:"uuids"`
	// Known counts the documents that the service knows, for a reindex of all. The document store may list more.
	Known int `json:"known,omitzero"`
}

func (s *Server) startReindex(w http.ResponseWriter, r *http.Request) (err error) {
	request := ReindexRequest{Rate: processor.DefaultReindexRate}
	switch err := web.ReadJSON(w, r, maxBodyBytes, &request); {
	case err != nil:
		return err
	case request.All == (len(request.Names) > 0):
		return web.Errorf(http.StatusBadRequest, `give either {"names":[…]} or {"all":true}`)
	case len(request.Names) > maxReindexNames:
		return web.Errorf(http.StatusBadRequest, "names has more than %d entries", maxReindexNames)
	case request.Rate < 1 || request.Rate > maxReindexRate:
		return web.Errorf(http.StatusBadRequest, "rate must be from 1 to %d documents a second", maxReindexRate)
	}
	plan := ReindexPlan{UUIDs: make([]model.UUID, len(request.Names))}
	for i, name := range request.Names {
		if plan.UUIDs[i], err = s.DB.Resolve(r.Context(), name); err != nil {
			return err
		}
	}
	slices.Sort(plan.UUIDs)
	if plan.UUIDs = slices.Compact(plan.UUIDs); request.All {
		if plan.Known, err = s.DB.CountDocuments(r.Context()); err != nil {
			return err
		}
	}
	if request.DryRun {
		return web.JSON(w, http.StatusOK, plan)
	}
	if err := s.DB.StartReindex(r.Context(), plan.UUIDs, request.All, request.Rate, transactionID(w, r)); err != nil {
		return err
	}
	return web.JSON(w, http.StatusAccepted, plan)
}

func (s *Server) getReindex(w http.ResponseWriter, r *http.Request) error {
	progress, err := s.DB.ReindexProgress(r.Context())
	if err != nil {
		return err
	}
	return web.JSON(w, http.StatusOK, progress)
}
