package server

import (
	"cmp"
	"net/http"
	"strings"

	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/processor"
)

const forcePattern = "/{uuid}"

func isUUID(text string) bool {
	_, ok := model.ParseUUID(text)
	return ok
}

// transactionID is the caller's X-Request-Id, or a new one. The answer carries it too.
func transactionID(w http.ResponseWriter, r *http.Request) string {
	id := cmp.Or(strings.TrimSpace(model.OneLine(r.Header.Get(model.HeaderRequestID))), model.NewTransactionID())
	w.Header().Set(model.HeaderRequestID, id)
	return id
}

func (s *Server) force(w http.ResponseWriter, r *http.Request) error {
	id, ok := model.ParseUUID(web.Param(r, "uuid"))
	if !ok {
		return web.Errorf(http.StatusBadRequest, "%.80q is not a UUID", web.Param(r, "uuid"))
	}
	tid := transactionID(w, r)
	outcome, err := s.Processor.Force(r.Context(), id, tid)
	switch {
	case err != nil:
		return web.Errorf(http.StatusInternalServerError, "%s was not sent (%s): %v", id, tid, err)
	case outcome.Version != 0:
		return web.JSON(w, http.StatusOK, struct {
			UUID    model.UUID `json:"uuid"`
			Version int64      `json:"version"`
		}{id, outcome.Version})
	case outcome.Reason == processor.ReasonType, outcome.Reason == processor.ReasonPolicy, outcome.Reason == processor.ReasonSchema:
		return web.Errorf(http.StatusUnprocessableEntity, "%s", outcome.Detail)
	}
	return web.Errorf(http.StatusNotFound, "%s", outcome.Detail)
}
