package ops

import (
	"context"
	"errors"
	"math"
	"net/http"
	"strconv"
	"strings"

	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/intake"
)

// DeadLetters is a page of them, newest first.
type DeadLetters struct {
	// Total counts all that the topic has.
	Total   int64               `json:"total"`
	Letters []intake.DeadLetter `json:"deadLetters"`
}

// DeadLetters lists those about a UUID or a transaction id, or where that is "" those before an offset, which may be "".
func (o *Ops) DeadLetters(ctx context.Context, subject, before string, limit int) (page DeadLetters, err error) {
	end := int64(math.MaxInt64)
	if before != "" {
		end, err = strconv.ParseInt(before, 10, 64)
	}
	if err != nil || end < 0 {
		return page, web.Errorf(http.StatusBadRequest, "before is not an offset")
	}
	subject = strings.TrimSpace(subject)
	if subject == "" {
		page.Letters, page.Total, err = o.Intake.DeadLetters(ctx, end, limit)
		return page, err
	}
	_, page.Total, err = o.Intake.DeadLetters(ctx, 0, 0)
	if err != nil {
		return page, err
	}
	if id, isUUID := model.ParseUUID(subject); isUUID {
		subject = string(id)
	}
	notes, err := o.Intake.LettersAbout(ctx, subject, limit)
	for _, note := range notes {
		record, err := o.Intake.Letter(ctx, intake.Position{Partition: note.Partition, Offset: note.Offset})
		if err == nil {
			page.Letters = append(page.Letters, intake.Describe(record))
		} else if !errors.Is(err, intake.ErrNoSuchLetter) {
			return page, err
		}
	}
	return page, err
}

// ParsePosition reads a dead letter's.
func ParsePosition(partition, offset string) (at intake.Position, err error) {
	at.Partition, err = strconv.Atoi(partition)
	if err == nil {
		at.Offset, err = strconv.ParseInt(offset, 10, 64)
	}
	if err != nil {
		return at, web.Errorf(http.StatusBadRequest, "partition and offset must be numbers")
	}
	return at, nil
}

// DeadLetter is the whole record, as its publisher wrote it.
func (o *Ops) DeadLetter(ctx context.Context, at intake.Position) ([]byte, error) {
	record, err := o.Intake.Letter(ctx, at)
	if errors.Is(err, intake.ErrNoSuchLetter) {
		return nil, web.Errorf(http.StatusNotFound, "%v", err)
	}
	if err != nil {
		return nil, err
	}
	return record.Value, nil
}
