package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
)

const (
	deadLetterPrefix = "Dead-Letter-"
	previewBytes     = 2000
)

// ErrNoSuchLetter means that the dead-letter topic has no record at a position.
var ErrNoSuchLetter = errors.New("there is no such dead letter")

// Position is a place in the dead-letter topic.
type Position struct {
	Partition int   `json:"partition"`
	Offset    int64 `json:"offset"`
}

// DeadLetter describes a record that could not be read.
type DeadLetter struct {
	Position
	Time   time.Time `json:"time"`
	Reason string    `json:"reason"`
	// Source is the topic, partition and offset that the record came from.
	Source  string `json:"source"`
	Size    int    `json:"size"`
	Preview string `json:"preview"`
	// UUID and TransactionID say what the record seems to be about, where that can be told.
	UUID          model.UUID `json:"uuid,omitempty"`
	TransactionID string     `json:"transactionId,omitempty"`
	// Replayed is when an operator last sent the record through intake again, or zero.
	Replayed time.Time `json:"replayed,omitzero"`
}

// keepDeadLetters writes a dead letter for each record that has an entry in problems.
func (in *Intake) keepDeadLetters(ctx context.Context, records []*stream.Record, problems map[*stream.Record]error) error {
	for _, record := range records {
		if problem := problems[record]; problem != nil {
			if err := in.keepDeadLetter(ctx, record, problem); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in *Intake) keepDeadLetter(ctx context.Context, record *stream.Record, reason error) error {
	header := func(name, value string) stream.Header {
		return stream.Header{Key: deadLetterPrefix + name, Value: []byte(value)}
	}
	own := []stream.Header{
		header("Reason", reason.Error()), header("Topic", record.Topic),
		header("Partition", strconv.Itoa(record.Partition)), header("Offset", strconv.FormatInt(record.Offset, 10)),
	}
	receipt, err := in.deadLetters.Produce(ctx,
		&stream.Record{Key: record.Key, Value: record.Value, Headers: append(ownHeaders(record), own...)})
	if err == nil && len(receipt.Refused) > 0 {
		// Only a topic with a lower limit than the source's refuses. The letter then says where the whole record is.
		short := &stream.Record{Value: preview(record), Headers: append(own, header("Truncated", "true"))}
		receipt, err = in.deadLetters.Produce(ctx, short)
		err = cmp.Or(err, receipt.Refused[short])
	}
	if err != nil {
		return err
	}
	in.lettersWritten.Inc()
	in.log.WithError(reason).WithFields(logrus.Fields{"topic": record.Topic, "partition": record.Partition, "offset": record.Offset}).
		Error("A record cannot be read, and is kept as a dead letter")
	return nil
}

func preview(record *stream.Record) []byte {
	return record.Value[:min(len(record.Value), previewBytes)]
}

// ownHeaders returns the headers that the record's publisher gave it.
func ownHeaders(record *stream.Record) []stream.Header {
	return slices.DeleteFunc(slices.Clone(record.Headers), func(h stream.Header) bool { return strings.HasPrefix(h.Key, deadLetterPrefix) })
}

// subject finds a document's UUID in a record that need not be JSON.
var subject = regexp.MustCompile(
	`"(?:contentUri|uuid|content_id)"\s*:\s*"[^"]{0,500}?([0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12})"`)

// naming finds the members that give a document its other names.
var naming = regexp.MustCompile(`"(basePath|base_path|webUrl|id|internalComposerCode|identifierValue)"\s*:\s*("(?:[^"\\]|\\.){1,500}")`)

// subjectBytes is how much of a record is searched for its UUID and its names.
const subjectBytes = 256 << 10

// namesIn returns the names that a record seems to give its document. It takes each member only where it first comes, since later ones
// mostly belong to tags and links.
func namesIn(record []byte) (names []string) {
	seen := map[string]bool{}
	for _, match := range naming.FindAllSubmatch(record[:min(len(record), subjectBytes)], -1) {
		if member := string(match[1]); !seen[member] {
			seen[member] = true
			names = append(names, model.Spellings(model.CleanName(rawjson.Text(match[2])))...)
		}
	}
	return names
}

// Describe describes a record of the dead-letter topic.
func Describe(r *stream.Record) DeadLetter {
	header := func(name string) string { return r.Header(deadLetterPrefix + name) }
	letter := DeadLetter{
		Position: Position{r.Partition, r.Offset}, Time: r.Time.UTC(), Reason: header("Reason"),
		Source: header("Topic") + "/" + header("Partition") + "/" + header("Offset"), Size: len(r.Value), Preview: string(preview(r)),
	}
	if match := subject.FindSubmatch(r.Value[:min(len(r.Value), subjectBytes)]); match != nil {
		letter.UUID, _ = model.ParseUUID(string(match[1]))
	}
	if envelope, err := model.ParseEnvelope(r.Value, headersOf(r)); err == nil {
		letter.TransactionID = envelope.Headers.Get(model.HeaderRequestID)
	}
	return letter
}

// DeadLetters lists up to limit dead letters below an offset, newest first, and counts all dead letters.
func (in *Intake) DeadLetters(ctx context.Context, before int64, limit int) (letters []DeadLetter, total int64, err error) {
	spans, err := in.cluster.Spans(ctx, in.kafka.DeadLetterTopic())
	if err != nil {
		return nil, 0, err
	}
	for partition, span := range spans {
		total += span.End - span.First
		span.End = min(span.End, before)
		span.First = max(span.First, span.End-int64(limit))
		err := in.cluster.Read(ctx, in.kafka.DeadLetterTopic(), partition, span, func(r *stream.Record) {
			letters = append(letters, Describe(r))
		})
		if err != nil {
			return nil, 0, err
		}
	}
	slices.SortFunc(letters, func(a, b DeadLetter) int { return cmp.Or(cmp.Compare(b.Offset, a.Offset), b.Time.Compare(a.Time)) })
	return letters[:min(len(letters), limit)], total, nil
}

// LettersAbout finds the dead letters that have any of some UUIDs, transaction ids or names.
func (in *Intake) LettersAbout(ctx context.Context, subjects []string, limit int) ([]store.LetterNote, error) {
	if err := in.noteNewLetters(ctx); err != nil {
		return nil, err
	}
	return in.store.LettersAbout(ctx, subjects, limit)
}

func (in *Intake) noteNewLetters(ctx context.Context) error {
	spans, err := in.cluster.Spans(ctx, in.kafka.DeadLetterTopic())
	if err != nil {
		return err
	}
	for partition, span := range spans {
		if err := in.noteLetters(ctx, partition, span); err != nil {
			return err
		}
	}
	return nil
}

func (in *Intake) noteLetters(ctx context.Context, partition int, span stream.Span) error {
	next, err := in.store.NextLetter(ctx, partition, span.End)
	if err != nil {
		return err
	}
	for next = max(next, span.First); next < span.End; next += store.PageSize {
		var notes []store.LetterNote
		page := stream.Span{First: next, End: min(next+store.PageSize, span.End)}
		err := in.cluster.Read(ctx, in.kafka.DeadLetterTopic(), partition, page,
			func(r *stream.Record) { notes = append(notes, noteOf(r)) })
		if err != nil {
			return err
		}
		if err := in.store.NoteLetters(ctx, notes...); err != nil {
			return err
		}
	}
	return nil
}

func noteOf(record *stream.Record) store.LetterNote {
	l := Describe(record)
	return store.LetterNote{
		Partition: l.Partition, Offset: l.Offset, UUID: l.UUID, TransactionID: l.TransactionID, Time: l.Time, Reason: l.Reason,
		Names: namesIn(record.Value),
	}
}

// Letter reads one dead letter whole.
func (in *Intake) Letter(ctx context.Context, at Position) (letter *stream.Record, err error) {
	spans, err := in.cluster.Spans(ctx, in.kafka.DeadLetterTopic())
	if err != nil {
		return nil, err
	}
	partitionExists := at.Partition >= 0 && at.Partition < len(spans)
	if partitionExists && spans[at.Partition].First <= at.Offset && at.Offset < spans[at.Partition].End {
		err = in.cluster.Read(ctx, in.kafka.DeadLetterTopic(), at.Partition, stream.Span{First: at.Offset, End: at.Offset + 1},
			func(r *stream.Record) { letter = r })
	}
	if err == nil && letter == nil {
		err = fmt.Errorf("partition %d, offset %d: %w", at.Partition, at.Offset, ErrNoSuchLetter)
	}
	return letter, err
}

// Replay sends a dead letter through intake again. Where it still cannot be used, problem says why, and no second letter is made.
func (in *Intake) Replay(ctx context.Context, at Position) (problem, err error) {
	letter, err := in.Letter(ctx, at)
	if err != nil {
		return nil, err
	}
	event, problem := in.read(&stream.Record{
		Topic: letter.Header(deadLetterPrefix + "Topic"), Time: letter.Time, Key: letter.Key, Value: letter.Value,
		Headers: ownHeaders(letter),
	})
	if problem != nil {
		return problem, nil
	}
	work := workRecord(event)
	receipt, err := in.work.Produce(ctx, work)
	if err != nil || receipt.Refused[work] != nil {
		return receipt.Refused[work], err
	}
	if err := in.noteNewLetters(ctx); err != nil {
		return nil, err
	}
	return nil, in.store.NoteReplay(ctx, at.Partition, at.Offset)
}
