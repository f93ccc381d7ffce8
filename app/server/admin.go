package server

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"post-publication-combiner/app/ops"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/intake"
	"post-publication-combiner/processor/passes"
	"post-publication-combiner/processor/rules"
)

func (s *Server) adminRoutes() {
	route := func(method, pattern string, handler web.Handler) {
		s.Route(method, "/admin"+pattern, func(w http.ResponseWriter, r *http.Request) error {
			ctx, cancel := ops.ForRequest(r.Context())
			defer cancel()
			return handler(w, r.WithContext(ctx))
		})
	}
	action := func(method, pattern string, do func(context.Context) error) {
		route(method, pattern, func(w http.ResponseWriter, r *http.Request) error { return web.NoContent(w, do(r.Context())) })
	}
	// The status is most wanted while the database is away, so it does not wait for it.
	s.RouteAlways(http.MethodGet, "/admin/status", func(w http.ResponseWriter, r *http.Request) error {
		return web.JSON(w, http.StatusOK, s.Ops.Status(r.Context()))
	})
	route(http.MethodGet, "/documents/*", s.getDocument)
	s.Route(http.MethodPost, "/admin/content", s.publish) // A large request has no time limit, and nor has an export.
	s.Route(http.MethodGet, "/admin/content", s.listContent)
	route(http.MethodGet, "/content/*", s.getContent)
	route(http.MethodPut, "/content/*", s.annotate)
	route(http.MethodDelete, "/content/*", s.deleteContent)
	route(http.MethodGet, "/restores/*", s.planRestore)
	route(http.MethodPost, "/restores/*", s.restoreSnapshot)
	route(http.MethodGet, "/find", s.find)
	route(http.MethodGet, "/pending", get(s.Ops.Pending))
	route(http.MethodPost, "/pending/retry", s.retryPending)
	route(http.MethodGet, "/dead-letters", s.getDeadLetters)
	route(http.MethodGet, "/dead-letters/{partition}/{offset}", s.getDeadLetter)
	route(http.MethodPost, "/dead-letters/replay", s.replayDeadLetters)
	route(http.MethodGet, "/takedowns", get(s.Ops.Takedowns))
	route(http.MethodGet, "/takedowns/*", s.getTakedown)
	route(http.MethodPut, "/takedowns/*", s.changeTakedown)
	route(http.MethodDelete, "/takedowns/*", s.changeTakedown)
	route(http.MethodGet, "/reindex", get(s.Ops.Store.ReindexProgress))
	route(http.MethodPost, "/reindex", s.startReindex)
	action(http.MethodDelete, "/reindex", s.Ops.Store.CancelReindex)
	route(http.MethodGet, "/audit", s.getAudit)
	route(http.MethodPost, "/audit", s.startAudit)
	action(http.MethodDelete, "/audit", s.Ops.Store.CancelAudit)
	action(http.MethodPost, "/intake/pause", s.pauseIntake)
	action(http.MethodPost, "/intake/resume", s.Ops.Resume)
}

func answer[T any](w http.ResponseWriter, status int, value T, err error) error {
	if err != nil {
		return err
	}
	return web.JSON(w, status, value)
}

// get turns a function without parameters into a handler that answers with the function's result as JSON.
func get[T any](read func(context.Context) (T, error)) web.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		value, err := read(r.Context())
		return answer(w, http.StatusOK, value, err)
	}
}

func (s *Server) getDocument(w http.ResponseWriter, r *http.Request) error {
	id, err := s.Ops.Resolve(r.Context(), web.Param(r, "*"))
	if err != nil {
		return err
	}
	explanation, err := s.Ops.Explain(r.Context(), id, r.URL.Query().Has("thorough"))
	return answer(w, http.StatusOK, explanation, err)
}

func (s *Server) find(w http.ResponseWriter, r *http.Request) error {
	found, err := s.Ops.Find(r.Context(), r.URL.Query().Get("q"))
	return answer(w, http.StatusOK, found, err)
}

func (s *Server) retryPending(w http.ResponseWriter, r *http.Request) (err error) {
	var id model.UUID
	if name := r.URL.Query().Get("name"); name != "" {
		id, err = s.Ops.Resolve(r.Context(), name)
		if err != nil {
			return err
		}
	}
	var result struct {
		Retried int64 `json:"retried"`
	}
	result.Retried, err = s.Ops.Retry(r.Context(), id)
	return answer(w, http.StatusOK, result, err)
}

func (s *Server) getDeadLetters(w http.ResponseWriter, r *http.Request) error {
	letters, err := s.Ops.DeadLetters(r.Context(), r.URL.Query().Get("q"), r.URL.Query().Get("before"), ops.ListLimit)
	return answer(w, http.StatusOK, letters, err)
}

func (s *Server) getDeadLetter(w http.ResponseWriter, r *http.Request) error {
	at, err := ops.ParsePosition(web.Param(r, "partition"), web.Param(r, "offset"))
	if err != nil {
		return err
	}
	record, err := s.Ops.DeadLetter(r.Context(), at)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "sandbox")
	w.Header().Set("Content-Length", strconv.Itoa(len(record)))
	_, _ = w.Write(record) // A failure means that the caller has gone.
	return nil
}

func (s *Server) replayDeadLetters(w http.ResponseWriter, r *http.Request) error {
	var request struct {
		Letters []intake.Position `json:"deadLetters"`
	}
	if err := web.ReadJSON(w, r, maxBodyBytes, &request); err != nil {
		return err
	}
	negative := func(at intake.Position) bool { return at.Partition < 0 || at.Offset < 0 }
	if len(request.Letters) == 0 || len(request.Letters) > ops.ListLimit || slices.ContainsFunc(request.Letters, negative) {
		return web.Errorf(http.StatusBadRequest, `choose 1 to %d, as {"deadLetters":[{"partition":0,"offset":7}]}`, ops.ListLimit)
	}
	var replayed struct {
		Results []ops.Replayed `json:"results"`
	}
	for _, at := range request.Letters {
		result, err := s.Ops.Replay(r.Context(), at)
		if err != nil {
			return err
		}
		replayed.Results = append(replayed.Results, result)
	}
	return web.JSON(w, http.StatusOK, replayed)
}

func (s *Server) getTakedown(w http.ResponseWriter, r *http.Request) error {
	id, err := s.Ops.Resolve(r.Context(), web.Param(r, "*"))
	if err != nil {
		return err
	}
	removal, err := s.Ops.Removal(r.Context(), id)
	return answer(w, http.StatusOK, removal, err)
}

// changeTakedown makes a takedown, or ends it on DELETE. The reason may come in the query, or in a body, which keeps it out of logs.
func (s *Server) changeTakedown(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	request := ops.TakedownRequest{
		Name: web.Param(r, "*"), By: web.CallerOf(r).KeyName, Scope: rules.WholeDocument, Undo: r.Method == http.MethodDelete,
		TransactionID: ops.TransactionID(w, r),
	}
	if query.Has("only") {
		if !strings.EqualFold(strings.TrimSpace(query.Get("only")), "recipes") {
			return web.Errorf(http.StatusBadRequest, "only can be recipes, or be left out for the whole document")
		}
		request.Scope = rules.RecipesOnly
	}
	body := struct {
		Reason string `json:"reason"`
	}{query.Get("reason")}
	if err := web.ReadJSON(w, r, maxBodyBytes, &body); err != nil {
		return err
	}
	request.Reason = body.Reason
	return web.NoContent(w, s.Ops.Takedown(r.Context(), request))
}

func (s *Server) startReindex(w http.ResponseWriter, r *http.Request) error {
	request := ops.ReindexRequest{Rate: passes.DefaultRate}
	if err := web.ReadJSON(w, r, maxBodyBytes, &request); err != nil {
		return err
	}
	plan, err := s.Ops.Reindex(r.Context(), request, ops.TransactionID(w, r))
	if request.DryRun {
		return answer(w, http.StatusOK, plan, err)
	}
	return answer(w, http.StatusAccepted, plan, err)
}

func (s *Server) getAudit(w http.ResponseWriter, r *http.Request) error {
	after, _ := model.ParseUUID(r.URL.Query().Get("after"))
	if after == "" && r.URL.Query().Get("after") != "" {
		return web.Errorf(http.StatusBadRequest, "after is not a UUID")
	}
	report, err := s.Ops.AuditReport(r.Context(), after)
	return answer(w, http.StatusOK, report, err)
}

func (s *Server) startAudit(w http.ResponseWriter, r *http.Request) error {
	request := ops.AuditRequest{Rate: passes.DefaultRate}
	if err := web.ReadJSON(w, r, maxBodyBytes, &request); err != nil {
		return err
	}
	started, err := s.Ops.StartAudit(r.Context(), request, ops.TransactionID(w, r))
	return answer(w, http.StatusAccepted, started, err)
}

// pauseIntake answers once no replica reads events any more.
func (s *Server) pauseIntake(ctx context.Context) error {
	if err := s.Ops.Pause(ctx); err != nil {
		return err
	}
	s.Ops.AwaitPause(ctx)
	return nil
}
