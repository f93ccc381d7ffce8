package content

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story"
)

// Request is what comes with a change.
type Request struct {
	TransactionID string
	// IfMatch and IfNoneMatch are HTTP's headers, or "". They are about one document.
	IfMatch, IfNoneMatch string
}

// IfStill makes the request depend on the ETag that its document had when it was read, which is "" for one that was not there.
func (r Request) IfStill(etag string) Request {
	r.IfMatch = etag
	if etag == "" {
		r.IfNoneMatch = "*"
	}
	return r
}

func (r Request) conditional() bool { return r.IfMatch != "" || r.IfNoneMatch != "" }

func (r Request) check(current Revision) error {
	switch {
	case r.IfMatch != "" && !current.exists():
		return web.Errorf(http.StatusPreconditionFailed, "If-Match fails: %v", current.notFound())
	case r.IfMatch != "" && !current.matches(r.IfMatch):
		return web.Errorf(http.StatusPreconditionFailed, "%s has changed since it was read; its ETag is now %s", current.UUID, current.ETag())
	case current.exists() && current.matches(r.IfNoneMatch):
		return web.Errorf(http.StatusPreconditionFailed, "If-None-Match fails: %s is there now", current.UUID)
	}
	return nil
}

// matches also takes a tag that a shell has stripped of its quotes, or that a compressing proxy has made weak.
func (r Revision) matches(tags string) bool {
	return slices.ContainsFunc(strings.Split(tags, ","), func(tag string) bool {
		bare := strings.Trim(strings.TrimPrefix(strings.TrimSpace(tag), "W/"), `"`)
		return bare == "*" || `"`+bare+`"` == r.ETag()
	})
}

// Placed is where a document has been stored. One that says `"deleted": true` is deleted, and has no path.
type Placed struct {
	UUID model.UUID `json:"uuid"`
	Path string     `json:"path"`
}

// Where is the path, for a person.
func (p Placed) Where() string { return cmp.Or(p.Path, "deleted") }

// Receipt lists a request's documents, in the order sent.
type Receipt struct {
	Documents []Placed `json:"documents"`
	// ETag is that of the only document, or "".
	ETag string `json:"-"`
}

// Put stores all that a Reader finds in a body, or nothing.
func (s *Store) Put(ctx context.Context, body io.Reader, request Request) (Receipt, error) {
	w := s.begin(request)
	defer w.end(ctx)
	reader := NewReader(body)
	reader.source.holding = func(bytes int64) error { return w.hold(ctx, bytes) }
	for {
		document, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err := s.take(ctx, w, document, err); err != nil {
			return Receipt{}, err
		}
	}
	receipt := Receipt{Documents: w.placed}
	if len(w.placed) == 0 {
		return receipt, nil
	}
	if len(w.placed) == 1 && w.placed[0].Path != "" {
		receipt.ETag = Revision{request: w.id}.ETag()
	}
	return receipt, w.commit(ctx, request.check)
}

// take checks and stages what the reader has given.
func (s *Store) take(ctx context.Context, w *write, document *model.Document, unread error) error {
	_, tooLong := errors.AsType[*http.MaxBytesError](unread)
	switch {
	case tooLong || unread == nil && len(w.placed) == MaxDocuments:
		return ErrTooLarge
	case errors.Is(unread, errDocumentTooLarge):
		return web.Errorf(http.StatusRequestEntityTooLarge, "%v", unread)
	case unread != nil:
		return web.Errorf(http.StatusBadRequest, "%v", unread)
	case w.conditional() && len(w.placed) > 0:
		return web.Errorf(http.StatusBadRequest, "a request with If-Match or If-None-Match can have only one document")
	}
	placed, err := Place(document)
	if err != nil {
		return web.Errorf(http.StatusBadRequest, "document %d%s: %v", len(w.placed)+1, called(document), err)
	}
	if placed.Path == "" {
		return w.add(ctx, placed, nil)
	}
	schema := story.SchemaName(document)
	if complaint := s.schemas.Validate(schema, document.Raw); complaint != nil {
		return web.Errorf(http.StatusUnprocessableEntity, "document %d (%s) fails the %s schema: %v", len(w.placed)+1, placed.Path, schema, complaint)
	}
	return w.add(ctx, placed, document.Raw)
}

// ErrTooLarge is the answer to a request that is past a limit.
var ErrTooLarge = web.Errorf(http.StatusRequestEntityTooLarge,
	"a request may have %d documents and %d MiB; the command publish splits a larger file", MaxDocuments, MaxRequestBytes>>20)

// Place says where a document would be stored. Its error names the member that cannot be read.
func Place(document *model.Document) (placed Placed, err error) {
	placed.UUID, err = story.Identify(document)
	if err != nil || document.SaysDeleted() {
		return placed, err
	}
	placed.Path, err = story.Path(document, placed.UUID)
	if err != nil {
		return placed, fmt.Errorf("its basePath, base_path or id: %w", err)
	}
	return placed, nil
}

// called helps to find a document in a long file.
func called(document *model.Document) string {
	if story.Title(document) == "" {
		return ""
	}
	return fmt.Sprintf(" (%.80q)", story.Title(document))
}

// Delete fails with a 404 only for a document that has never been written, so it is safe to repeat.
func (s *Store) Delete(ctx context.Context, id model.UUID, request Request) error {
	w := s.begin(request)
	defer w.end(ctx)
	if err := w.add(ctx, Placed{UUID: id}, nil); err != nil {
		return err
	}
	return w.commit(ctx, func(current Revision) error {
		if current.request == "" {
			return current.notFound()
		}
		return request.check(current)
	})
}

// Annotate replaces a document's annotations with a JSON list of objects, which may be an object's member "annotations".
func (s *Store) Annotate(ctx context.Context, id model.UUID, body []byte, request Request) error {
	list, err := annotationsIn(body)
	if err != nil {
		return web.Errorf(http.StatusBadRequest, "%v", err)
	}
	return s.db.Write(ctx, func(tx sqldb.Querier) error {
		if err := lockStore(s.db, tx); err != nil {
			return err
		}
		current, err := loadRevision(tx, id, 0)
		switch {
		case err != nil:
			return err
		case !current.exists():
			return current.notFound()
		}
		if err := request.check(current); err != nil {
			return err
		}
		return annotate(tx, id, list, request)
	})
}

func annotate(tx sqldb.Querier, id model.UUID, list jsontext.Value, request Request) error {
	if err := setAnnotations(tx, id, list, time.Now()); err != nil {
		return err
	}
	return addAnnotationsChange(tx, announcement(newRequestID(), request), id)
}

// Annotations is nil where a document has none.
func (s *Store) Annotations(ctx context.Context, id model.UUID) (jsontext.Value, error) {
	list, _, err := loadAnnotations(s.db.Read(ctx), id)
	return list, err
}

// Replace stores a document and its annotations, which may be nil, together.
func (s *Store) Replace(ctx context.Context, document *model.Document, annotations jsontext.Value, request Request) error {
	w := s.begin(request)
	defer w.end(ctx)
	if err := s.take(ctx, w, document, nil); err != nil {
		return err
	}
	w.afterwards = func(tx sqldb.Querier) error {
		before, _, err := loadAnnotations(tx, w.placed[0].UUID)
		if err != nil || bytes.Equal(before, annotations) {
			return err
		}
		return annotate(tx, w.placed[0].UUID, annotations, request)
	}
	return w.commit(ctx, request.check)
}

// annotationsIn is nil for an empty list. It takes an entry as a message's metadata has it too, within "thing".
func annotationsIn(body []byte) (jsontext.Value, error) {
	list := jsontext.Value(strings.Trim(string(body), "\uFEFF \t\r\n"))
	if !list.IsValid(jsontext.AllowDuplicateNames(true)) {
		return nil, errors.New("the body is not JSON in UTF-8")
	}
	// Their event must be one that can be read.
	if _, _, err := rawjson.ParseNested(fmt.Appendf(nil, `{"payload":{"annotations":%s}}`, list), "", model.MaxDepth); err != nil {
		return nil, fmt.Errorf("the body cannot be read: %w", err)
	}
	if list.Kind() == '{' {
		list = rawjson.ObjectOf(list).Get("annotations")
	}
	if list.Kind() != '[' {
		return nil, errors.New(`the body is neither a list of annotations nor {"annotations": […]}`)
	}
	entries := rawjson.Elements(list)
	for i, entry := range entries {
		members := rawjson.ObjectOf(entry)
		switch {
		case entry.Kind() != '{':
			return nil, fmt.Errorf("annotation %d is not a JSON object", i+1)
		case len(members) == 1 && members.Get("thing").Kind() == '{':
			entries[i] = members.Get("thing")
		}
	}
	if len(entries) == 0 {
		return nil, nil
	}
	return rawjson.Array(entries), nil
}
