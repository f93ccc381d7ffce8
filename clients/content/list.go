package content

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
)

// Page lists documents in the order of their UUIDs. Unless only is AnyEdition, it lists just the documents that have that edition, and
// describes that edition. last is the next call's after, or "" on the last page.
func (s *Store) Page(ctx context.Context, after model.UUID, limit int, only Edition) (listed []Placed, last model.UUID, err error) {
	documents, last, err := s.readPage(ctx, after, limit, only)
	for _, d := range documents {
		if edition, missing := d.edition(only); missing == nil {
			listed = append(listed, d.placed(edition))
		}
	}
	return listed, last, err
}

func (s *Store) readPage(
	ctx context.Context, after model.UUID, limit int, only Edition,
) (documents []*document, last model.UUID, err error) {
	ids, err := listWithEdition(s.db.Read(ctx), after, limit+1, only)
	if err != nil {
		return nil, "", err
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	if len(ids) > limit {
		ids, last = ids[:limit], ids[limit-1]
	}
	documents, err = s.readAll(ctx, ids)
	return documents, last, err
}

// Export writes every edition of every document as JSON lines that Put accepts. A live edition comes before its document's other editions.
func (s *Store) Export(ctx context.Context, out io.Writer) error {
	for after := model.UUID(""); ; {
		documents, last, err := s.readPage(ctx, after, store.PageSize, AnyEdition)
		if err != nil {
			return err
		}
		for _, d := range documents {
			if err := s.export(ctx, d, out); err != nil {
				return err
			}
		}
		if last == "" {
			return nil
		}
		after = last
	}
}

func (s *Store) export(ctx context.Context, d *document, out io.Writer) error {
	var annotations jsontext.Value
	if d.hasAnnotations {
		var err error
		if annotations, err = s.Annotations(ctx, d.id); err != nil {
			return err
		}
	}
	for _, edition := range []Edition{LiveEdition, ScheduledEdition, DraftEdition} {
		if _, missing := d.edition(edition); missing != nil {
			continue
		}
		if err := s.exportEdition(ctx, d, edition, annotations, out); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) exportEdition(ctx context.Context, d *document, edition Edition, annotations jsontext.Value, out io.Writer) error {
	memory := s.budget.Lease(budget.Request)
	defer memory.Release()
	r, err := s.withBody(ctx, d, edition, memory)
	if isNotFound(err) { // It has gone since the page was read.
		return nil
	}
	if err != nil {
		return err
	}
	line, err := exportedLine(r, annotations)
	if err != nil {
		return fmt.Errorf("%s: %w", d.id, err)
	}
	_, err = out.Write(append(line, '\n'))
	return err
}

// exportedLine returns a revision's body. It wraps the body in a combined message if the store also has annotations or a date for it.
func exportedLine(r Revision, annotations jsontext.Value) (jsontext.Value, error) {
	document, err := r.Document()
	if err != nil {
		return nil, err
	}
	line := r.Body
	if annotations != nil || !document.FirstPublished.IsZero() {
		line = model.AppendFirstPublished(fmt.Appendf(nil, `{"uuid":%q`, r.UUID), document.FirstPublished)
		line = fmt.Appendf(line, `,"metadata":%s,"content":%s}`, rawjson.Array(rawjson.Elements(annotations)), r.Body)
	}
	return line, line.Compact(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}
