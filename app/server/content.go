package server

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-chi/chi/v5/middleware"

	"post-publication-combiner/app/ops"
	"post-publication-combiner/clients/content"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/model/submission"
)

// bodyIdleTimeout is how long a publishing request may send nothing. The request as a whole has no time limit.
const bodyIdleTimeout = time.Minute

func writeRequestOf(w http.ResponseWriter, r *http.Request) content.Request {
	return content.Request{
		TransactionID: ops.TransactionID(w, r),
		IfMatch:       strings.Join(r.Header.Values("If-Match"), ","), IfNoneMatch: strings.Join(r.Header.Values("If-None-Match"), ","),
	}
}

func (s *Server) publish(w http.ResponseWriter, r *http.Request) error {
	if r.ContentLength > content.MaxRequestBytes {
		return content.ErrTooLarge
	}
	if r.URL.Query().Has("edition") { // Ignoring the parameter would publish what its sender takes for a draft.
		return web.Errorf(http.StatusBadRequest,
			`a document says which edition it is, with "draft": true or "publishAt"; leave out ?edition`)
	}
	body := &streamedBody{from: http.MaxBytesReader(w, r.Body, content.MaxRequestBytes), connection: http.NewResponseController(w)}
	receipt, err := s.Ops.Publish(r.Context(), body, writeRequestOf(w, r))
	if refusal, ok := errors.AsType[web.StatusError](err); ok && refusal.StatusCode() != http.StatusRequestEntityTooLarge {
		_, _ = io.Copy(io.Discard, body) // A caller that is still sending would see a broken connection, and not the answer.
	}
	if err == nil && receipt.ETag != "" {
		w.Header().Set("ETag", receipt.ETag)
	}
	return answer(w, http.StatusOK, receipt, err)
}

// streamedBody extends the request's read deadline for as long as its body keeps arriving.
type streamedBody struct {
	from       io.Reader
	connection *http.ResponseController
	renewed    time.Time
}

func (b *streamedBody) Read(into []byte) (int, error) {
	if time.Since(b.renewed) > time.Second {
		b.renewed = time.Now()
		_ = b.connection.SetReadDeadline(b.renewed.Add(bodyIdleTimeout)) // On failure, the server's own deadline applies.
	}
	return b.from.Read(into)
}

// The number of documents in a page of the list.
const defaultListed, mostListed = 100, 1000

type contentList struct {
	Documents []content.Placed `json:"documents"`
	// Next is the address of the next page, and null on the last.
	Next *string `json:"next"`
}

func (s *Server) listContent(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	switch format := strings.ToLower(strings.TrimSpace(query.Get("format"))); format {
	case "jsonl":
		return s.exportContent(w, r)
	case "", "json":
	default:
		return web.Errorf(http.StatusBadRequest, "format is %.40q, and can be json for the list, or jsonl for the documents", format)
	}
	limit, err := strconv.Atoi(cmp.Or(strings.TrimSpace(query.Get("limit")), strconv.Itoa(defaultListed)))
	if err != nil || limit < 1 {
		return web.Errorf(http.StatusBadRequest, "limit is not a number from 1 to %d", mostListed)
	}
	after, isUUID := model.ParseUUID(query.Get("after"))
	if !isUUID && query.Get("after") != "" {
		return web.Errorf(http.StatusBadRequest, "after is not a UUID")
	}
	only, err := content.ParseEdition(query.Get("edition"))
	if err != nil {
		return err
	}
	ctx, cancel := ops.ForRequest(r.Context())
	defer cancel()
	listed, last, err := s.Ops.StoredPage(ctx, after, min(limit, mostListed), only)
	page := contentList{Documents: listed}
	if last != "" {
		query.Set("after", string(last))
		page.Next = new("/admin/content?" + query.Encode())
	}
	return answer(w, http.StatusOK, page, err)
}

// exportContent streams every document as JSON lines. After a failure in mid-stream it aborts the connection, so that no caller mistakes a
// partial export for a whole one.
func (s *Server) exportContent(w http.ResponseWriter, r *http.Request) error {
	w.Header().Set("Content-Type", "application/x-ndjson")
	if r.Method == http.MethodHead {
		return nil
	}
	counted := middleware.NewWrapResponseWriter(w, r.ProtoMajor)
	err := s.Ops.Export(r.Context(), counted)
	if err != nil && counted.BytesWritten() > 0 {
		s.Log.WithError(err).Warn("An export was broken off")
		panic(http.ErrAbortHandler)
	}
	return err
}

// annotationsOf returns the document's name if the path ends in /annotations. The router cannot match that
// suffix, since names contain slashes.
func annotationsOf(r *http.Request) (name string, found bool) {
	return strings.CutSuffix(strings.TrimRight(web.Param(r, "*"), "/"), "/annotations")
}

// getContent serves a stored document, or its annotations. A document whose own path ends in /annotations takes precedence.
func (s *Server) getContent(w http.ResponseWriter, r *http.Request) error {
	edition, err := content.ParseEdition(r.URL.Query().Get("edition"))
	if err != nil {
		return err
	}
	stored, err := s.Ops.Stored(r.Context(), web.Param(r, "*"), edition)
	body, etag := stored.Body, stored.ETag()
	if name, found := annotationsOf(r); found && errors.Is(err, store.ErrUnknownName) {
		body, etag, err = s.Ops.Annotations(r.Context(), name)
	}
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("ETag", etag)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
	return nil
}

// deleteContent refuses a query that names no edition, since a mistyped parameter would delete the live story.
func (s *Server) deleteContent(w http.ResponseWriter, r *http.Request) error {
	edition, err := content.ParseEdition(r.URL.Query().Get("edition"))
	if err != nil {
		return err
	}
	if r.URL.RawQuery != "" && edition == content.AnyEdition {
		return web.Errorf(http.StatusBadRequest, "a delete takes ?edition=live, draft or scheduled, or no query to delete all three")
	}
	return web.NoContent(w, s.Ops.Delete(r.Context(), web.Param(r, "*"), edition, writeRequestOf(w, r)))
}

func (s *Server) annotate(w http.ResponseWriter, r *http.Request) error {
	name, found := annotationsOf(r)
	if !found {
		w.Header().Set("Allow", "GET, HEAD, DELETE")
		return web.Errorf(http.StatusMethodNotAllowed,
			"POST /admin/content stores a document, and PUT /admin/content/{name}/annotations its annotations")
	}
	body, err := web.Body(w, r, submission.MaxAnnotationsBytes)
	if err != nil {
		return err
	}
	etag, err := s.Ops.Annotate(r.Context(), name, body, writeRequestOf(w, r))
	if err == nil {
		w.Header().Set("ETag", etag)
	}
	return web.NoContent(w, err)
}

func (s *Server) planRestore(w http.ResponseWriter, r *http.Request) error {
	plan, err := s.Ops.PlanRestore(r.Context(), web.Param(r, "*"), r.URL.Query().Get("snapshot"))
	return answer(w, http.StatusOK, plan, err)
}

// restoreSnapshot also takes a plan's ETag in the query, where an empty one means that the document was not there.
func (s *Server) restoreSnapshot(w http.ResponseWriter, r *http.Request) error {
	query, request := r.URL.Query(), writeRequestOf(w, r)
	if query.Has("etag") {
		request = request.IfStill(query.Get("etag"))
	}
	done, err := s.Ops.Restore(r.Context(), web.Param(r, "*"), query.Get("snapshot"), request)
	return answer(w, http.StatusOK, done, err)
}
