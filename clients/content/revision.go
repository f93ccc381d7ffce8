package content

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
)

// Edition names one of the three revisions that a document may have at once.
type Edition string

// The editions.
const (
	// AnyEdition is the live edition, else the draft, else the scheduled edition. A delete takes it for all three.
	AnyEdition       Edition = ""
	LiveEdition      Edition = "live"
	DraftEdition     Edition = "draft"
	ScheduledEdition Edition = "scheduled"
	// WaitingEdition is the draft, else the scheduled edition.
	WaitingEdition Edition = "waiting"
)

// ParseEdition reads the parameter of a route.
func ParseEdition(text string) (Edition, error) {
	switch edition := Edition(strings.ToLower(strings.TrimSpace(text))); edition {
	case AnyEdition, LiveEdition, DraftEdition, ScheduledEdition:
		return edition, nil
	}
	return "", web.Errorf(http.StatusBadRequest, "edition is %.40q, and can be live, draft or scheduled", text)
}

// State is what has become of a write. The first four values are stored.
type State string

// The states.
const (
	Published State = "published"
	Draft     State = "draft"
	Scheduled State = "scheduled"
	// Withdrawn is a live edition that its format marks as no longer public.
	Withdrawn State = "withdrawn"
	Deleted   State = "deleted"
	// Ignored is a write that is older than what the store has.
	Ignored State = "ignored"
)

// Revision is one write of a document. For an edition that has ended, it is a tombstone with little more than the time of the end.
type Revision struct {
	UUID        model.UUID
	State       State
	Path, Title string
	// PublishAt is when a scheduled edition goes live.
	PublishAt time.Time
	Modified  time.Time
	// Body is the document as it was sent. Only Get and GetEdition load it.
	Body jsontext.Value

	// request and ordinal name the body. request is "" for an edition that has never been written.
	request string
	ordinal int
	size    int64
	// version is GOV.UK's payload_version, or 0.
	version int64
	// text is a digest that stays the same when a draft is published: see story.TextDigest.
	text model.Digest
	// standsIn is set for a redirect or a gone item, and byPath for a story whose UUID is made from its path.
	standsIn, byPath bool
	// storedAsLive says under which key the body is stored: see waitingKey.
	storedAsLive bool
	// annotated and firstPublished are copied from the document.
	annotated, firstPublished time.Time
}

// maxTitleRunes bounds what a list shows of a title.
const maxTitleRunes = 200

// describe sets all that follows from a revision's body.
func (r *Revision) describe(body *model.Document, hold story.Hold) {
	r.Title = fmt.Sprintf("%.*s", maxTitleRunes, story.Title(body))
	r.PublishAt = hold.Until.UTC()
	r.version = story.PayloadVersion(body)
	r.text = story.TextDigest(body)
	r.standsIn = story.StandsIn(body)
	r.byPath = !r.standsIn && body.Get("body") != nil && r.UUID == story.UUIDOfPath(r.Path)
	switch hold.Kind {
	case story.NotHeld:
		r.State = Published
	case story.Draft, story.NotLive:
		r.State = Draft
	case story.Scheduled:
		r.State = Scheduled
	case story.Withdrawn, story.Superseded:
		r.State = Withdrawn
	}
}

// Edition returns which edition the revision is.
func (r Revision) Edition() Edition {
	if r.waits() {
		return Edition(r.State)
	}
	return LiveEdition
}

func (r Revision) waits() bool { return r.State == Draft || r.State == Scheduled }

func (r Revision) exists() bool { return r.size > 0 }

func (r Revision) deleted() bool { return r.request != "" && !r.exists() }

func (r Revision) isSameWrite(other Revision) bool {
	return r.request == other.request && r.ordinal == other.ordinal && r.size == other.size
}

// isSameText reports whether two revisions differ at most in their marks of a draft or a schedule, and in their times.
func (r Revision) isSameText(other Revision) bool {
	return r.exists() && other.exists() && r.text == other.text && r.Path == other.Path
}

// isOlderThan compares GOV.UK's payload_version. A revision without a version is never older.
func (r Revision) isOlderThan(other Revision) bool { return r.version > 0 && r.version < other.version }

// ETag changes with every write of the edition, and of the document's annotations.
func (r Revision) ETag() string {
	if r.annotated.IsZero() {
		return `"` + r.writeTag() + `"`
	}
	return fmt.Sprintf(`"%s%s%d"`, r.writeTag(), annotationsInTag, r.annotated.UnixMicro())
}

// annotationsInTag begins the part of an ETag that only a write of annotations compares.
const annotationsInTag = "~"

func (r Revision) writeTag() string { return fmt.Sprintf("%s.%d", r.request, r.ordinal) }

// payload returns the body or, for a deleted document, a delete event's payload.
func (r Revision) payload() jsontext.Value {
	if r.exists() {
		return r.Body
	}
	return fmt.Appendf(nil, `{"uuid":%q,"deleted":true,"lastModified":%q}`, r.UUID, stamp(r.Modified))
}

func stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000000Z") }

// Document parses the body, and dates a story that has no date by its first publication.
func (r Revision) Document() (*model.Document, error) {
	document, err := model.ParseDocument(r.payload())
	if err != nil {
		return nil, err
	}
	if r.exists() && story.Published(document).IsZero() {
		document.FirstPublished = r.firstPublished.Truncate(time.Millisecond)
	}
	return document, nil
}
