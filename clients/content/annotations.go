package content

import (
	"bytes"
	"context"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/model/submission"
)

// Annotations belong to a document, and not to one edition. They are announced only while it has a live edition.

// Annotate replaces a document's annotations with a JSON list, and returns the document's new ETag.
func (s *Store) Annotate(ctx context.Context, id model.UUID, body []byte, request Request) (etag string, err error) {
	list, err := submission.Annotations(body)
	if err != nil {
		return "", web.Errorf(http.StatusBadRequest, "%v", err)
	}
	err = s.db.Write(ctx, func(tx sqldb.Querier) error {
		if err := tx.Run(lockStore(s.db)...); err != nil {
			return err
		}
		at := moment{now: time.Now().UTC().Truncate(time.Microsecond)}
		loaded, err := loadDocuments(s.db, tx, []model.UUID{id}, at.now)
		if err != nil {
			return err
		}
		d, isLive := loaded[0], loaded[0].live.exists()
		d.followEarlierRelease(at)
		if _, err := d.edition(AnyEdition); err != nil {
			return err
		}
		if err := request.checkAnnotations(d); err != nil {
			return err
		}
		if _, err := d.annotate(tx, list, at); err != nil {
			return err
		}
		if isLive {
			announceAnnotations(tx, id, request)
		}
		etag = d.editions()[0].ETag()
		return nil
	})
	return etag, unavailable(err)
}

// annotate stores a list, which may be nil, unless the document has that list already.
func (d *document) annotate(tx sqldb.Querier, list jsontext.Value, at moment) (isNew bool, err error) {
	before, _, err := loadAnnotations(tx, d.id)
	if err != nil || bytes.Equal(before, list) {
		return false, err
	}
	d.annotated, d.hasAnnotations = d.next(at), list != nil
	return true, saveAnnotations(tx, d.id, list, d.annotated)
}

func announceAnnotations(tx sqldb.Querier, id model.UUID, request Request) {
	job := announcement(newRequestID(), request)
	tx.Defer(append(queue.Add(job), addAnnotationsChange(job.Key, id))...)
}

// annotationsOrdinal returns the ordinal under which content_bodies stages the annotations that come with a document. It is negative, so it
// cannot collide with a document's ordinal.
func annotationsOrdinal(ordinal int) int { return -1 - ordinal }

// Annotations returns a document's annotations as a JSON list, or nil if it has none.
func (s *Store) Annotations(ctx context.Context, id model.UUID) (jsontext.Value, error) {
	list, _, err := loadAnnotations(s.db.Read(ctx), id)
	return list, err
}
