package current

import (
	"context"
	"time"

	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
)

// gapPage is how many documents one step of a GapSearch compares.
const gapPage = 1000

// GapSearch compares the table with the service's record of what it has sent. A gap is a document whose last message the table
// lacks, or has without its internalContent. Gaps arise from messages that were sent while the table was not kept whole.
type GapSearch struct {
	// SentBefore leaves out later messages, which are on their way to the table.
	SentBefore time.Time
	// Gap is the document at which the last step stopped, or "".
	Gap model.UUID

	// checked is the last document that is known to be no gap.
	checked model.UUID
}

// SearchGaps takes one step of a search, and reports whether the search has reached the end of the documents. A step stops at the
// first gap, and the next step starts there, so a whole search reads little more than one row for each document.
func (t *Table) SearchGaps(ctx context.Context, search *GapSearch) (done bool, err error) {
	page, err := t.Store.SentAfter(t.DB.Read(ctx), search.checked, search.pageSize())
	if err != nil || len(page) == 0 {
		return err == nil, err
	}
	ids := make([]model.UUID, len(page))
	for i, sent := range page {
		ids[i] = sent.UUID
	}
	rows, err := t.readRows(t.DB.Read(ctx), ids)
	if err != nil {
		return false, err
	}
	search.Gap = ""
	for _, sent := range page {
		if sent.Version < search.SentBefore.UnixMicro() && rows[sent.UUID].lacks(sent) {
			search.Gap = sent.UUID
			break
		}
		search.checked = sent.UUID
	}
	return false, nil
}

// pageSize keeps the steps cheap while a search waits at a gap.
func (s *GapSearch) pageSize() int {
	if s.Gap != "" {
		return 1
	}
	return gapPage
}

// lacks reports whether a row, which is zero for a document that has none, falls short of the document's last message.
func (r Row) lacks(sent store.Sent) bool {
	if r.Change == 0 { // No reader of the table needs the delete of a document that the table has never had.
		return sent.Version != 0 && (sent.State.Out() || sent.State == rules.Unknown)
	}
	return r.Version < sent.Version || r.Partial
}
