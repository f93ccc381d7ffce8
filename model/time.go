package model

import (
	"strings"
	"time"
)

// Fractions of a second are accepted by every layout that has seconds.
var (
	zonedLayouts = []string{
		time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04Z07:00", "2006-01-02T15:04Z0700",
	}
	localLayouts = []string{"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly}
)

// ParseTime reads the ISO 8601 spellings that publishers use. A time with no zone is in UTC.
func ParseTime(text string) (time.Time, bool) {
	t, _, ok := ParseZonedTime(text)
	return t, ok
}

// ParseZonedTime is ParseTime that also reports whether the text names a zone.
func ParseZonedTime(text string) (t time.Time, hasZone, ok bool) {
	text = strings.ToUpper(strings.TrimSpace(text))
	text = strings.ReplaceAll(strings.Replace(text, " ", "T", 1), " ", "")
	if strings.HasSuffix(text, "UTC") || strings.HasSuffix(text, "GMT") {
		text = text[:len(text)-len("UTC")] + "Z"
	}
	if t, ok := parseWithAny(zonedLayouts, text); ok {
		return t, true, true
	}
	t, ok = parseWithAny(localLayouts, text)
	return t, false, ok
}

func parseWithAny(layouts []string, text string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// Instant is a revision's time in microseconds since 1970. Zero means that it has none.
type Instant int64

// maxClockSkew keeps one publisher's wrong clock from outranking every later revision.
const maxClockSkew = time.Hour

// InstantOf is zero for a time that cannot be read, is before 1970, or is over an hour ahead of now.
func InstantOf(text string, now time.Time) Instant {
	if text == "" {
		return 0
	}
	t, ok := ParseTime(text)
	if !ok || t.After(now.Add(maxClockSkew)) {
		return 0
	}
	return Instant(max(t.UnixMicro(), 0))
}
