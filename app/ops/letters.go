package ops

import (
	"context"
	"errors"
	"math"
	"net/http"
	"strconv"
	"strings"

	"post-publication-combiner/internal/web"
	"post-publication-combiner/processor/intake"
)

// DeadLetters is a page of dead letters, newest first.
type DeadLetters struct {
	// Total counts all records in the dead-letter topic.
	Total   int64               `json:"total"`
	Letters []intake.DeadLetter `json:"deadLetters"`
}

// DeadLetters lists the dead letters about a subject: a UUID, a transaction id or a name. Without a subject, it lists the letters before an
// offset, or the newest letters if before is "".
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
		o.markReplayed(ctx, page.Letters)
		return page, err
	}
	_, page.Total, err = o.Intake.DeadLetters(ctx, 0, 0)
	if err != nil {
		return page, err
	}
	notes, err := o.Intake.LettersAbout(ctx, spellingsOf(subject), limit)
	if err != nil {
		return page, err
	}
	for _, note := range notes {
		record, err := o.Intake.Letter(ctx, intake.Position{Partition: note.Partition, Offset: note.Offset})
		if errors.Is(err, intake.ErrNoSuchLetter) {
			continue
		}
		if err != nil {
			return page, err
		}
		letter := intake.Describe(record)
		letter.Replayed = note.Replayed
		page.Letters = append(page.Letters, letter)
	}
	return page, nil
}

// markReplayed sets Replayed in letters, which must be sorted newest first. It does nothing while the database is unreachable, so that the
// letters, which are in Kafka, can still be listed.
func (o *Ops) markReplayed(ctx context.Context, letters []intake.DeadLetter) {
	if len(letters) == 0 || o.HasTables() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, PartTimeout)
	defer cancel()
	notes, _ := o.Store.ReplayedLetters(ctx, letters[len(letters)-1].Offset, letters[0].Offset)
	for _, note := range notes {
		for i := range letters {
			if letters[i].Position == (intake.Position{Partition: note.Partition, Offset: note.Offset}) {
				letters[i].Replayed = note.Replayed
			}
		}
	}
}

// ParsePosition parses a dead letter's partition and offset.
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

// DeadLetter returns a dead letter's whole record, as its publisher wrote it.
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
