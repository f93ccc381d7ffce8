package content

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/model/submission"
)

// ErrTooLarge is the answer to a request that is past a limit.
var ErrTooLarge = web.Errorf(http.StatusRequestEntityTooLarge,
	"a request may have %d documents and %d MiB; the command publish splits a larger file", MaxDocuments, MaxRequestBytes>>20)

// Put stores all the documents of a body, or none.
func (s *Store) Put(ctx context.Context, body io.Reader, request Request) (Receipt, error) {
	w := s.begin(request)
	defer w.end(ctx)
	reader := submission.NewReader(body)
	reader.Holding = func(bytes int64) error { return w.reserveMemory(ctx, bytes) }
	for {
		sent, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return w.commit(ctx)
		}
		if err != nil {
			return Receipt{}, unreadable(err)
		}
		if err := w.take(ctx, sent); err != nil {
			return Receipt{}, err
		}
	}
}

func unreadable(err error) error {
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return ErrTooLarge
	}
	if errors.Is(err, submission.ErrTooLarge) {
		return web.Errorf(http.StatusRequestEntityTooLarge, "%v", err)
	}
	return web.Errorf(http.StatusBadRequest, "%v", err)
}

// Replace stores a document together with its annotations, which may be nil. It serves an operator who goes back to an earlier revision, so
// it ignores the revision's payload_version.
func (s *Store) Replace(ctx context.Context, document *model.Document, annotations jsontext.Value, request Request) error {
	w := s.begin(request)
	defer w.end(ctx)
	sent, err := submission.Of(document)
	if err != nil {
		return unreadable(err)
	}
	sent.Annotations = annotations
	if err := w.take(ctx, sent); err != nil {
		return err
	}
	w.entries[0].version, w.entries[0].setsAnnotations = 0, true
	_, err = w.commit(ctx)
	return err
}

// Delete removes one edition, or all with AnyEdition. It fails with a 404 for an edition that does not exist. Deleting all editions fails
// only for a document that has never been written, and is therefore safe to repeat.
func (s *Store) Delete(ctx context.Context, id model.UUID, edition Edition, request Request) error {
	w := s.begin(request)
	defer w.end(ctx)
	if err := w.add(ctx, entry{Revision: Revision{UUID: id, State: Deleted}, only: edition}, nil); err != nil {
		return err
	}
	_, err := w.commit(ctx)
	return err
}

// take checks and stages one document.
func (w *write) take(ctx context.Context, sent *submission.Submission) error {
	switch {
	case len(w.entries) == MaxDocuments:
		return ErrTooLarge
	case w.conditional() && len(w.entries) > 0:
		return web.Errorf(http.StatusBadRequest, "a request with If-Match or If-None-Match can have only one document")
	case sent.IsDelete():
		return w.takeDelete(ctx, sent)
	}
	if err := w.store.validate(sent); err != nil {
		return err
	}
	hold := story.Release(sent.Document, time.Now())
	e := entry{
		Revision: Revision{UUID: sent.UUID, Path: sent.Path, firstPublished: sent.Document.FirstPublished},
		hold:     hold.Kind, identity: sent.Identity, setsAnnotations: sent.Annotations != nil,
	}
	e.describe(sent.Document, hold)
	if e.standsIn && sent.Identity == submission.ByAddress && sent.Document.Get("uuid") == nil {
		page, err := w.liveAt(ctx, e.Path)
		if err != nil {
			return unavailable(err)
		}
		if page != "" && page != e.UUID {
			e.UUID, e.replacesPage = page, true
		}
	}
	if e.State != Withdrawn {
		e.problems = shortened(w.store.problemsOf(ctx, e.UUID, sent.Document))
	}
	return w.add(ctx, e, sent)
}

func (s *Store) validate(sent *submission.Submission) error {
	if err := errors.Join(story.CheckMarks(sent.Document), story.CheckRedirect(sent.Document, sent.Path)); err != nil {
		return web.Errorf(http.StatusBadRequest, "%s: %v", sent, err)
	}
	schema := story.SchemaName(sent.Document)
	if complaint := s.schemas.Validate(schema, sent.Document.Raw); complaint != nil {
		return web.Errorf(http.StatusUnprocessableEntity, "document %d (%s) fails the %s schema: %v",
			sent.Number, sent.Path, schema, complaint)
	}
	return nil
}

// liveAt returns the document whose live edition has a path once the request's earlier documents are applied, or "".
func (w *write) liveAt(ctx context.Context, path string) (model.UUID, error) {
	if id := w.liveHolders[path]; id != "" && w.livePaths[id] == path {
		return id, nil
	}
	holders, err := listHolders(w.store.db, w.store.db.Read(ctx), []string{path})
	for _, holder := range holders {
		if _, isWritten := w.livePaths[holder.id]; holder.isLive && !isWritten {
			return holder.id, nil
		}
	}
	return "", err
}

// NothingToDelete is in the message of a 404 for a delete among a request's documents.
const NothingToDelete = "there is nothing to delete"

func (w *write) takeDelete(ctx context.Context, sent *submission.Submission) error {
	id, err := w.documentToDelete(ctx, sent)
	if err != nil {
		return unavailable(err)
	}
	if id == "" {
		return web.Errorf(http.StatusNotFound, "%s: %s, since no document goes by %s", sent, NothingToDelete, namesInWords(sent))
	}
	return w.add(ctx, entry{Revision: Revision{UUID: id, State: Deleted, version: story.PayloadVersion(sent.Document)}}, nil)
}

func namesInWords(sent *submission.Submission) string {
	if sent.Identity == submission.Stated {
		return "the UUID " + string(sent.UUID)
	}
	if names := story.Names(sent.Document, sent.UUID); len(names) > 0 {
		return fmt.Sprintf("%.200q", names[0])
	}
	return "its title, and it has no uuid, id, basePath or webUrl"
}

// documentToDelete returns the document that a delete is about, or "". A delete that has a UUID or a code is matched by that
// alone, and any other by its names.
func (w *write) documentToDelete(ctx context.Context, sent *submission.Submission) (model.UUID, error) {
	if sent.Identity != submission.Stated {
		for _, name := range story.Names(sent.Document, sent.UUID) {
			id, err := w.documentNamed(ctx, name)
			if id != "" && !w.hasMoved(id, name) || err != nil {
				return id, err
			}
		}
	}
	if sent.UUID == "" || w.isSent[sent.UUID] && sent.Identity != submission.ByPath {
		return sent.UUID, nil
	}
	d, err := w.store.read(ctx, sent.UUID)
	if err != nil {
		return "", err
	}
	// A story whose UUID was made from a path, and that no longer has the path, has moved.
	hasMoved := sent.Identity == submission.ByPath && d.exists()
	if !d.isKnown() || hasMoved {
		return "", nil
	}
	return d.id, nil
}

// hasMoved reports whether a name is a path from which the request has moved a document.
func (w *write) hasMoved(id model.UUID, name string) bool {
	return strings.HasPrefix(name, "/") && w.livePaths[id] != "" && w.livePaths[id] != name
}

// documentNamed returns the document that has a name now, or "". Former names do not count.
func (w *write) documentNamed(ctx context.Context, name string) (model.UUID, error) {
	spellings := model.Spellings(name)
	for _, spelling := range spellings {
		if id := w.holders[spelling]; id != "" {
			return id, nil
		}
	}
	ids, err := w.store.Find(ctx, spellings, AnyEdition)
	if err == nil && len(ids) == 0 {
		ids, err = w.store.findSent(ctx, name)
	}
	switch {
	case err != nil || len(ids) == 0:
		return "", err
	case len(ids) > 1:
		return "", web.Errorf(http.StatusConflict, "%d documents go by %.200q; delete one by its uuid, such as %s", len(ids), name, ids[0])
	}
	return ids[0], nil
}
