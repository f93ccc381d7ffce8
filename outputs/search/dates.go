package search

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
	"time"

	"post-publication-combiner/model"
)

// dateKind is a value of use-date and of order-date.
type dateKind string

const (
	published        dateKind = "published"
	firstPublication dateKind = "first-publication"
	lastModified     dateKind = "last-modified"
	newspaperEdition dateKind = "newspaper-edition"
)

// date is zero where the story has none of that kind.
func (s Story) date(kind dateKind) time.Time {
	switch kind {
	case firstPublication:
		return cmp.Or(s.FirstPublished, s.Published)
	case lastModified:
		return cmp.Or(s.Updated, s.Published)
	case newspaperEdition:
		return s.NewspaperEdition
	default:
		return s.Published
	}
}

// maxOffset is the furthest that any place is from UTC, in milliseconds.
const maxOffset = int64(14 * time.Hour / time.Millisecond)

// offsetOf returns a time's offset from UTC, in milliseconds.
func offsetOf(t time.Time) int64 {
	_, seconds := t.Zone()
	return int64(seconds) * 1000
}

// bound is one end of a period, in milliseconds since 1970.
type bound struct {
	at int64
	// isDay is set if the bound was given without a time. It is then compared with the day that a story's page prints.
	isDay bool
}

func (b bound) millisOf(date time.Time) int64 {
	if b.isDay {
		return date.UnixMilli() + offsetOf(date)
	}
	return date.UnixMilli()
}

// slack is how far a story's instant can be from what the bound is compared with.
func (b bound) slack() int64 {
	if b.isDay {
		return maxOffset
	}
	return 0
}

// period keeps a query to the stories with a date from one bound to another, both included.
type period struct {
	// kind is "" where there is no limit.
	kind     dateKind
	from, to bound
}

func (p period) holds(story Story) bool {
	if p.kind == "" {
		return true
	}
	date := story.date(p.kind)
	return !date.IsZero() && p.from.at <= p.from.millisOf(date) && p.to.millisOf(date) <= p.to.at
}

// parseDates returns the period, and the date that orders the results. Without a period and an order-date, use-date sets the order.
func parseDates(values url.Values) (within period, orderBy dateKind, err error) {
	used, usedErr := parseDateKind(values, "use-date")
	orderBy, orderErr := parseDateKind(values, "order-date")
	from, fromErr := parseBound(values, "from-date", earliestDate)
	to, toErr := parseBound(values, "to-date", latestDate)
	if values.Has("from-date") || values.Has("to-date") {
		within = period{used, from, to}
	} else if !values.Has("order-date") {
		orderBy = used
	}
	return within, orderBy, cmp.Or(usedErr, orderErr, fromErr, toErr)
}

func parseDateKind(values url.Values, name string) (dateKind, error) {
	switch kind := cmp.Or(dateKind(strings.ToLower(strings.TrimSpace(values.Get(name)))), published); kind {
	case published, firstPublication, lastModified, newspaperEdition:
		return kind, nil
	default:
		return published, fmt.Errorf("%s: %.40q is not published, first-publication, last-modified or newspaper-edition", name, kind)
	}
}

// parseBound takes a to-date without a time for the end of that day.
func parseBound(values url.Values, name string, byDefault int64) (bound, error) {
	if !values.Has(name) {
		return bound{at: byDefault}, nil
	}
	text := strings.TrimSpace(values.Get(name))
	if strings.ContainsAny(text, "Tt") {
		text = strings.Replace(text, " ", "+", 1) // An offset's sign that nobody has escaped.
	}
	at, ok := model.ParseTime(text)
	if !ok {
		return bound{}, fmt.Errorf("%s: %.40q is not a date or a time, such as 2026-03-01 or 2026-03-01T09:00:00Z", name, text)
	}
	isDay := len(text) == len(time.DateOnly)
	if name == "to-date" && isDay {
		at = at.Add(24*time.Hour - time.Millisecond)
	}
	return bound{at.UnixMilli(), isDay}, nil
}
