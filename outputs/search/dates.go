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

// period keeps a query to the stories with a date from one millisecond to another, both included.
type period struct {
	// kind is "" where there is no limit.
	kind     dateKind
	from, to int64
}

func (p period) holds(story Story) bool {
	date := story.date(p.kind)
	return p.kind == "" || !date.IsZero() && p.from <= date.UnixMilli() && date.UnixMilli() <= p.to
}

// parseDates gives the period, and the date that orders the results. use-date without a period can only mean that one.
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
func parseBound(values url.Values, name string, byDefault int64) (int64, error) {
	if !values.Has(name) {
		return byDefault, nil
	}
	text := strings.TrimSpace(values.Get(name))
	if strings.ContainsAny(text, "Tt") {
		text = strings.Replace(text, " ", "+", 1) // An offset's sign that nobody has escaped.
	}
	bound, ok := model.ParseTime(text)
	if !ok {
		return 0, fmt.Errorf("%s: %.40q is not a date or a time, such as 2026-03-01 or 2026-03-01T09:00:00Z", name, text)
	}
	if name == "to-date" && len(text) == len(time.DateOnly) {
		bound = bound.Add(24*time.Hour - time.Millisecond)
	}
	return bound.UnixMilli(), nil
}
