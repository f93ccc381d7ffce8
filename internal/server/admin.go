package server

import (
	"context"
	"net/http"
	"strings"
	"time"

	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
)

// leaveTimeout is how long a pause waits for the replicas to leave intake's group.
const leaveTimeout = 12 * time.Second

func (s *Server) adminRoutes() {
	route := func(method, pattern string, handler web.Handler) {
		s.Route(method, "/admin"+pattern, func(w http.ResponseWriter, r *http.Request) error {
			ctx, cancel := context.WithTimeout(r.Context(), adminTimeout)
			defer cancel()
			return handler(w, r.WithContext(ctx))
		})
	}
	// The status is most wanted while the database is away, so it does not wait for it.
	s.handle(http.MethodGet, "/admin/status", s.guard(true, func(w http.ResponseWriter, r *http.Request) error {
		return web.JSON(w, http.StatusOK, s.status(r.Context()))
	}))
	route(http.MethodGet, "/documents/*", s.getDocument)
	route(http.MethodGet, "/pending", s.getPending)
	route(http.MethodPost, "/pending/retry", s.retryPending)
	route(http.MethodGet, "/dead-letters", s.getDeadLetters)
	route(http.MethodPost, "/dead-letters/replay", s.replayDeadLetters)
	route(http.MethodGet, "/takedowns", s.getTakedowns)
	route(http.MethodPut, "/takedowns/*", s.changeTakedown)
	route(http.MethodDelete, "/takedowns/*", s.changeTakedown)
	route(http.MethodGet, "/reindex", s.getReindex)
	route(http.MethodPost, "/reindex", s.startReindex)
	route(http.MethodDelete, "/reindex", func(w http.ResponseWriter, r *http.Request) error {
		return web.NoContent(w, s.DB.CancelReindex(r.Context()))
	})
	route(http.MethodPost, "/intake/pause", s.pauseIntake)
	route(http.MethodPost, "/intake/resume", func(w http.ResponseWriter, r *http.Request) error {
		return web.NoContent(w, s.DB.SetPaused(r.Context(), false))
	})
}

func (s *Server) getDocument(w http.ResponseWriter, r *http.Request) error {
	id, err := s.DB.Resolve(r.Context(), web.Param(r, "*"))
	if err != nil {
		return err
	}
	explanation, err := s.explain(r.Context(), id)
	if err != nil {
		return err
	}
	return web.JSON(w, http.StatusOK, explanation)
}

func (s *Server) getPending(w http.ResponseWriter, r *http.Request) error {
	backlogs, err := s.DB.Backlogs(r.Context())
	if err != nil {
		return err
	}
	answer := struct {
		Counts map[store.Kind]int `json:"counts"`
		Parked []store.Work       `json:"parked"`
	}{Counts: map[store.Kind]int{}}
	for _, kind := range store.Kinds {
		answer.Counts[kind] = 0
	}
	for _, backlog := range backlogs {
		answer.Counts[backlog.Kind] = backlog.Count
	}
	if answer.Parked, err = s.DB.Failing(r.Context(), listLimit); err != nil {
		return err
	}
	return web.JSON(w, http.StatusOK, answer)
}

func (s *Server) retryPending(w http.ResponseWriter, r *http.Request) (err error) {
	var id model.UUID
	if name := r.URL.Query().Get("name"); name != "" {
		if id, err = s.DB.Resolve(r.Context(), name); err != nil {
			return err
		}
	}
	var answer struct {
		Retried int64 `json:"retried"`
	}
	if answer.Retried, err = s.DB.RetryNow(r.Context(), id); err != nil {
		return err
	}
	return web.JSON(w, http.StatusOK, answer)
}

func (s *Server) getTakedowns(w http.ResponseWriter, r *http.Request) (err error) {
	var answer struct {
		Takedowns []store.TakedownEntry `json:"takedowns"`
	}
	if answer.Takedowns, err = s.DB.Takedowns(r.Context(), ""); err != nil {
		return err
	}
	return web.JSON(w, http.StatusOK, answer)
}

func (s *Server) changeTakedown(w http.ResponseWriter, r *http.Request) error {
	scope := store.WholeDocument
	if query := r.URL.Query(); query.Has("only") {
		if scope = store.RecipesOnly; !strings.EqualFold(strings.TrimSpace(query.Get("only")), "recipes") {
			return web.Errorf(http.StatusBadRequest, "only can be recipes, or be left out for the whole document")
		}
	}
	return web.NoContent(w, s.setTakedown(w, r, web.Param(r, "*"), scope, r.Method == http.MethodPut))
}

func (s *Server) setTakedown(w http.ResponseWriter, r *http.Request, name string, scope store.Scope, down bool) error {
	id, err := s.DB.Resolve(r.Context(), name)
	if err != nil {
		return err
	}
	entry := store.TakedownEntry{UUID: id, Scope: scope, Name: name, By: web.CallerOf(r).KeyName, At: time.Now()}
	return s.DB.SetTakedown(r.Context(), entry, down, transactionID(w, r))
}

// pauseIntake answers once no replica reads events any more, or after leaveTimeout. /admin/status tells which.
func (s *Server) pauseIntake(w http.ResponseWriter, r *http.Request) error {
	if err := s.DB.SetPaused(r.Context(), true); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.Context(), leaveTimeout)
	defer cancel()
	for wait.Sleep(ctx, 300*time.Millisecond) {
		if members, err := s.Cluster.Members(ctx, s.Config.Kafka.Group); err == nil && members == 0 {
			break
		}
	}
	return web.NoContent(w, nil)
}
