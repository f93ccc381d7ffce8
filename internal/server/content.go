package server

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"post-publication-combiner/internal/content"
	"post-publication-combiner/internal/ops"
	"post-publication-combiner/internal/web"
)

// bodyStall is how long a request that publishes may send nothing. As a whole it may take any time.
const bodyStall = time.Minute

func changeOf(w http.ResponseWriter, r *http.Request) content.Request {
	return content.Request{
		TransactionID: ops.TransactionID(w, r),
		IfMatch:       strings.Join(r.Header.Values("If-Match"), ","), IfNoneMatch: strings.Join(r.Header.Values("If-None-Match"), ","),
	}
}

func (s *Server) publish(w http.ResponseWriter, r *http.Request) error {
	if r.ContentLength > content.MaxRequestBytes {
		return content.ErrTooLarge
	}
	body := &patientBody{from: http.MaxBytesReader(w, r.Body, content.MaxRequestBytes), connection: http.NewResponseController(w)}
	receipt, err := s.Ops.Publish(r.Context(), body, changeOf(w, r))
	if refusal, ok := errors.AsType[web.StatusError](err); ok && refusal.StatusCode() != http.StatusRequestEntityTooLarge {
		_, _ = io.Copy(io.Discard, body) // A caller that is still sending would see a broken connection, and not the answer.
	}
	if err == nil && receipt.ETag != "" {
		w.Header().Set("ETag", receipt.ETag)
	}
	return answer(w, http.StatusOK, receipt, err)
}

// patientBody puts the server's deadline for a request off for as long as its body keeps coming.
type patientBody struct {
	from       io.Reader
	connection *http.ResponseController
	renewed    time.Time
}

func (b *patientBody) Read(into []byte) (int, error) {
	if time.Since(b.renewed) > time.Second {
		b.renewed = time.Now()
		_ = b.connection.SetReadDeadline(b.renewed.Add(bodyStall)) // Without it, the server's own deadline holds.
	}
	return b.from.Read(into)
}

func (s *Server) getContent(w http.ResponseWriter, r *http.Request) error {
	current, err := s.Ops.Stored(r.Context(), web.Param(r, "*"))
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("ETag", current.ETag())
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(current.Body))
	return nil
}

func (s *Server) deleteContent(w http.ResponseWriter, r *http.Request) error {
	return web.NoContent(w, s.Ops.Delete(r.Context(), web.Param(r, "*"), changeOf(w, r)))
}

// annotate takes the end off the path itself, since names have slashes.
func (s *Server) annotate(w http.ResponseWriter, r *http.Request) error {
	name, found := strings.CutSuffix(strings.TrimRight(web.Param(r, "*"), "/"), "/annotations")
	if !found {
		w.Header().Set("Allow", "GET, HEAD, DELETE")
		return web.Errorf(http.StatusMethodNotAllowed, "POST /admin/content stores a document, and PUT /admin/content/{name}/annotations its annotations")
	}
	body, err := web.Body(w, r, content.MaxAnnotationsBytes)
	if err != nil {
		return err
	}
	return web.NoContent(w, s.Ops.Annotate(r.Context(), name, body, changeOf(w, r)))
}

func (s *Server) planRestore(w http.ResponseWriter, r *http.Request) error {
	plan, err := s.Ops.PlanRestore(r.Context(), web.Param(r, "*"), r.URL.Query().Get("snapshot"))
	return answer(w, http.StatusOK, plan, err)
}

// restoreSnapshot also takes a plan's ETag in the query, where an empty one means that the document was not there.
func (s *Server) restoreSnapshot(w http.ResponseWriter, r *http.Request) error {
	query, request := r.URL.Query(), changeOf(w, r)
	if query.Has("etag") {
		request = request.IfStill(query.Get("etag"))
	}
	done, err := s.Ops.Restore(r.Context(), web.Param(r, "*"), query.Get("snapshot"), request)
	return answer(w, http.StatusOK, done, err)
}
