package story

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
)

// Hold says why a document is not public. A public document has the zero Hold.
type Hold struct {
	Kind   HoldKind
	Reason string
	// Until is when a Scheduled document goes public by itself. Every other kind needs a new revision.
	Until time.Time
}

// HoldKind says what a held revision means for the revision that readers have.
type HoldKind int

// The kinds of hold.
const (
	NotHeld HoldKind = iota
	// Draft and Scheduled are not public yet, and say nothing of an earlier revision.
	Draft
	Scheduled
	// NotLive is a draft that also takes an earlier revision down.
	NotLive
	// Withdrawn has been public, and is no longer.
	Withdrawn
	// Superseded is an earlier revision than its publisher's latest.
	Superseded
)

var (
	draftHold   = Hold{Kind: Draft, Reason: "it is a draft"}
	limitedHold = Hold{Kind: Draft, Reason: "access to it is limited"}
	notLiveHold = Hold{Kind: NotLive, Reason: "it is not live"}
)

const (
	// clockTolerance is how far ahead a time of publication may be without holding its story, since publishers' clocks differ.
	clockTolerance = 5 * time.Minute
	// westernmostOffset is how far the last time zone is behind UTC.
	westernmostOffset = 12 * time.Hour
)

// Release reports what keeps a document from the public at a time. Every format's marks count in every format.
func Release(doc *model.Document, now time.Time) Hold { return holdOf(topOf(doc), now) }

// ReleaseByFormat is Release with only GOV.UK's marks in a GOV.UK item, and the Guardian's in a Guardian story.
// It holds no document of the FT's format, as the original service holds none.
func ReleaseByFormat(doc *model.Document, now time.Time) Hold {
	return formatOf(topOf(doc)).hold(topOf(doc), now)
}

func holdOf(m members, now time.Time) Hold {
	if m.nested == nil && m.Get("fields") != nil {
		m = m.split("fields")
	}
	found := marksOf(m)
	isDraft, isFlag := flagOf(found.draft)
	switch {
	case !isFlag:
		return Hold{Kind: Draft, Reason: "draft is neither true nor false"}
	case isDraft || found.state == "draft":
		return draftHold
	case found.limitsAccess:
		return limitedHold
	case found.state == "superseded":
		return Hold{Kind: Superseded, Reason: "it has been superseded"}
	}
	format := formatOf(m)
	if _, isGuardian := format.(guardian); isGuardian && endOf(m).Kind != NotHeld {
		return endOf(m)
	}
	if found.notLive {
		return notLiveHold
	}
	hold := scheduled(now, found.times...)
	published := format.published(m)
	if hold.Kind != Draft && published.After(now.Add(clockTolerance)) && published.After(hold.Until) {
		return scheduledFor(published)
	}
	return hold
}

// timeMark is a member that names a time before which its document is not public.
type timeMark struct {
	name  string
	value jsontext.Value
}

func markAt(m members, path string) timeMark { return timeMark{path, m.at(path)} }

// time parses the mark. An empty mark gives the zero time. A time without a zone is read as the latest time that it could mean.
func (k timeMark) time() (at time.Time, hasZone, readable bool) {
	if isEmpty(k.value) {
		return time.Time{}, true, true
	}
	at, hasZone, readable = model.ParseZonedTime(writtenTime(k.value))
	if readable && !hasZone {
		at = at.Add(westernmostOffset)
	}
	return at, hasZone, readable
}

// scheduled holds a document until the latest of some marks' times. A time that cannot be read holds it for good.
func scheduled(now time.Time, marks ...timeMark) (hold Hold) {
	for _, k := range marks {
		at, _, readable := k.time()
		if !readable {
			return Hold{Kind: Draft, Reason: k.name + " is not a time"}
		}
		if at.After(now) && at.After(hold.Until) {
			hold = scheduledFor(at)
		}
	}
	return hold
}

func scheduledFor(at time.Time) Hold {
	return Hold{Kind: Scheduled, Reason: "it is scheduled for " + at.UTC().Format(time.RFC3339), Until: at}
}

// CheckMarks fails if a member that marks a draft or a schedule is ambiguous. The error names the member.
func CheckMarks(doc *model.Document) error {
	const example = "write it as in 2030-03-01T09:00:00Z or 2030-03-01T09:00:00+01:00"
	found := marksOf(topOf(doc))
	if _, isFlag := flagOf(found.draft); !isFlag {
		return fmt.Errorf("draft is %.40s, which is neither true nor false", string(found.draft))
	}
	for _, k := range found.times {
		switch _, hasZone, readable := k.time(); {
		case !readable:
			return fmt.Errorf("%s is %.60s, which cannot be read as a time; %s", k.name, string(k.value), example)
		case !hasZone:
			return fmt.Errorf("%s is %.60s, which has no time zone; %s", k.name, string(k.value), example)
		}
	}
	return nil
}

// marks holds every member with which any format says that a document is not public yet.
type marks struct {
	draft jsontext.Value
	// state is GOV.UK's publication_state, in lower case.
	state                 string
	limitsAccess, notLive bool
	times                 []timeMark
}

// marksOf reads the members in one pass. It takes their names in any letter case, with or without underscores,
// since a mark that is missed publishes a story early.
func marksOf(m members) (found marks) {
	var room [maxFoldedName]byte
	for _, member := range m.Object {
		switch string(foldedName(room[:0], member.Name)) {
		case "draft":
			found.draft = member.Value
		case "publicationstate":
			found.state = strings.ToLower(scalarOf(member.Value))
		case "accesslimited":
			found.limitsAccess = limitsAccess(membersOf(member.Value))
		case "publishat", "embargodate", "publishtime", "publishingscheduledat":
			found.times = append(found.times, timeMark{rawjson.Text(member.Name), member.Value})
		}
	}
	fields := m.object("fields")
	found.notLive = fields.is("isLive", false)
	if value := fields.Get("scheduledPublicationDate"); value != nil {
		found.times = append(found.times, timeMark{"fields.scheduledPublicationDate", value})
	}
	return found
}

// maxFoldedName is above the length of every name that is compared with a folded one.
const maxFoldedName = 32

// foldedName appends a member's name in lower case, without underscores and hyphens. A long name is cut off.
func foldedName(out []byte, quoted jsontext.Value) []byte {
	name := []byte(quoted[1 : len(quoted)-1])
	if bytes.IndexByte(name, '\\') >= 0 {
		name = []byte(rawjson.Text(quoted))
	}
	for _, c := range name[:min(len(name), maxFoldedName)] {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		if c != '_' && c != '-' {
			out = append(out, c)
		}
	}
	return out
}

// flagOf reads a flag as people and spreadsheets write one. An object or a list is no mark, and reads as false.
func flagOf(value jsontext.Value) (set, isFlag bool) {
	if isEmpty(value) || value.Kind() == '{' || value.Kind() == '[' {
		return false, true
	}
	switch strings.ToLower(strings.Trim(string(value), `" `)) {
	case "true", "yes", "1":
		return true, true
	case "false", "no", "0":
		return false, true
	}
	return false, false
}
