package console

import (
	"fmt"
	"html/template"
	"strings"
	"time"

	"post-publication-combiner/app/ops"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

func templateFuncs() template.FuncMap {
	english := message.NewPrinter(language.English)
	return template.FuncMap{
		"number": func(n any) string { return english.Sprintf("%d", n) },
		"rate":   func(perSecond float64) string { return strings.TrimSuffix(english.Sprintf("%.1f", perSecond), ".0") },
		"utc":    func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") },
		"plural": func(n any, one, many string) string {
			if count := english.Sprintf("%d", n); count != "1" {
				return count + " " + many
			}
			return "1 " + one
		},
		"join":     func(parts []string) string { return strings.Join(parts, ", ") },
		"isFull":   func(length int) bool { return length >= ops.ListLimit },
		"text":     func(raw string) string { return strings.ToValidUTF8(raw, "\uFFFD") },
		"relative": relative, "size": size, "tone": tone, "clip": clip,
	}
}

func relative(t time.Time) string {
	distance := time.Since(t).Abs()
	var length string
	switch {
	case distance < time.Second:
		return "now"
	case distance < time.Minute:
		length = fmt.Sprintf("%d s", distance/time.Second)
	case distance < 2*time.Hour:
		length = fmt.Sprintf("%d min", distance/time.Minute)
	case distance < 48*time.Hour:
		length = fmt.Sprintf("%d h", distance/time.Hour)
	default:
		length = fmt.Sprintf("%d days", distance/(24*time.Hour))
	}
	if time.Until(t) > 0 {
		return "in " + length
	}
	return length + " ago"
}

func size(bytes int) string {
	switch {
	case bytes < 1<<10:
		return fmt.Sprintf("%d B", bytes)
	case bytes < 1<<20:
		return fmt.Sprintf("%.1f KiB", float64(bytes)/(1<<10))
	}
	return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
}

// tone returns the CSS class for a document's state, an event's outcome or a dependency's status.
func tone(word string) string {
	switch word {
	case "published", "sent", "ok":
		return "good"
	case "dead letter", "failed", "parked", "unavailable", "invalid", "taken down":
		return "bad"
	case "waiting", "annotations only", "held", "remove", "expose", "degrade", "unseen", "withdrawn", "withheld", "missing", "skipped",
		"not sent":
		return "warn"
	}
	return "plain"
}

// clip cuts a publisher's text to the length of a long headline.
func clip(text string) string { return beginning(text, 300) }

func beginning(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	return strings.ToValidUTF8(text[:bytes], "") + "…"
}
