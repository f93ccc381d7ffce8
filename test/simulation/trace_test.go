package simulation

import (
	"fmt"
	"time"

	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
)

// short is the letter that a trace calls a document by.
func short(id model.UUID) string {
	if id == "" {
		return ""
	}
	return string('A' + id[len(id)-1] - '1')
}

func shortAll(ids []model.UUID) (letters []string) {
	for _, id := range ids {
		letters = append(letters, short(id))
	}
	return letters
}

// These two are put into words only where the history is traced.
type (
	tracedMessage []byte
	tracedNewest  struct {
		rules.Newest
		*world
	}
)

func (t tracedMessage) String() string {
	m := parse(t)
	text := fmt.Sprintf("%s, version …%d, trigger %s:", short(m.UUID), m.Version%1e9, m.Trigger.Kind)
	if m.Deleted || m.Content == nil {
		return fmt.Sprintf("%s no content, deleted %t", text, m.Deleted)
	}
	text += fmt.Sprintf(" revision %d, internal %d, %s", numberOf(m.Content.Raw), numberOf(m.InternalContent), string(m.Metadata))
	for _, entry := range model.ParseDependencies(m.Dependencies).All() {
		text += fmt.Sprintf(", %s %s %d", short(entry.UUID), entry.Status, numberOf(entry.Content))
	}
	return text
}

func (t tracedNewest) String() string {
	at := time.UnixMicro(int64(t.Time)).UTC().Format("04:05.000000")
	return fmt.Sprintf("newest %s, presence %d, dispute %d, behind %t", at, t.Presence, t.Dispute, !t.BehindSince.IsZero())
}
