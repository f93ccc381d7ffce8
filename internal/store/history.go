package store

import (
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model"
)

const (
	// historyLength keeps a row with ordinary entries within a quarter of a database page.
	historyLength  = 8
	maxEntryDetail = 1000
)

// Entry is what became of one event or other trigger.
type Entry struct {
	Time          time.Time         `json:"time"`
	TransactionID string            `json:"transactionId"`
	Trigger       model.TriggerKind `json:"trigger"`
	Outcome       string            `json:"outcome"`
	Reason        string            `json:"reason,omitempty"`
	Version       int64             `json:"version,omitzero"`
}

// Note adds to the document's last few entries, which are stored as JSON lines.
func (d *Document) Note(entry Entry) {
	entry.Time = entry.Time.UTC().Truncate(time.Millisecond)
	entry.TransactionID, entry.Reason = shorten(entry.TransactionID), shorten(entry.Reason)
	line, _ := json.Marshal(entry, jsontext.AllowInvalidUTF8(true)) // Nothing in an Entry can fail.
	if strings.Count(d.history, "\n") >= historyLength {
		_, d.history, _ = strings.Cut(d.history, "\n")
	}
	d.history += string(line) + "\n"
}

// History lists the entries, oldest first.
func (d *Document) History() ([]Entry, error) {
	entries := []Entry{}
	for line := range strings.Lines(d.history) {
		var entry Entry
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func shorten(text string) string {
	if len(text) > maxEntryDetail {
		return text[:maxEntryDetail] + "…"
	}
	return text
}
