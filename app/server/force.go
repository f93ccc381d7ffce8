package server

import (
	"errors"
	"net/http"

	"github.com/go-chi/chi/v5"

	"post-publication-combiner/app/ops"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
)

const forcePattern = "/{uuid}"

func isUUID(text string) bool {
	_, ok := model.ParseUUID(text)
	return ok
}

func (s *Server) forceRoute() {
	needsKey := s.Ops.Outputs.Public()
	if s.Config.ForceRequiresKey != nil {
		needsKey = *s.Config.ForceRequiresKey
	}
	force := s.guard(needsKey, s.force)
	s.mux.Post(forcePattern, func(w http.ResponseWriter, r *http.Request) {
		// The pattern also matches paths such as /metrics, for which POST is the wrong method.
		anotherRoute := !isUUID(r.URL.Path[1:]) && s.mux.Find(chi.NewRouteContext(), http.MethodGet, r.URL.Path) != ""
		if anotherRoute {
			s.unrouted(w, r)
		} else {
			force.ServeHTTP(w, r)
		}
	})
}

func (s *Server) force(w http.ResponseWriter, r *http.Request) error {
	id, ok := model.ParseUUID(web.Param(r, "uuid"))
	if !ok {
		return web.Errorf(http.StatusBadRequest, "%.80q is not a UUID", web.Param(r, "uuid"))
	}
	transactionID := ops.TransactionID(w, r)
	forced, err := s.Ops.Force(r.Context(), id, transactionID)
	if failure, ok := errors.AsType[*web.Error](err); ok && failure.Status == http.StatusInternalServerError && s.hidesCauses(r) {
		s.Log.WithError(err).Error("A force request failed")
		return web.Errorf(failure.Status, "%s was not sent (%s); the service's log has the cause", id, transactionID)
	}
	return answer(w, http.StatusOK, forced, err)
}
