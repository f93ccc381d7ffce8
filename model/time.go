package model

import (
	"strings"
	"time"
)

// Fractions of a second are accepted by every layout that has seconds.
var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", time.DateOnly,
}

// ParseTime reads the ISO 8601 spellings that publishers use. A time with no zone is in UTC.
func ParseTime(text string) (time.Time, bool) {
	text = strings.ToUpper(strings.TrimSpace(text))
	text = strings.ReplaceAll(strings.Replace(text, " ", "T", 1), " ", "")
	for _, layout := range timeLayouts {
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
