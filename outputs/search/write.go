package search

import (
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
)

// write replaces a document's entry. readStored, takePosition and finish are the steps of its output.Change.
type write struct {
	*Index
	entry  *entry
	stored storedEntry
	// isStaged is set where the entry's terms are to wait for a batch.
	isStaged bool
	// inserted is 1 once the entry has its row, and with it its position.
	inserted int64
}

func (w *write) readStored(tx sqldb.Querier) error {
	return tx.Send(readingEntry(w.entry.UUID, &w.stored))
}

func (w *write) isNeeded() bool {
	// A forced message about a withdrawn document looks like a delete, and must not lift the withdrawal.
	staysAbsent := w.stored.digest != 0 && w.stored.position == 0 && w.entry.Absence == Deleted
	return w.stored.digest != w.entry.digest && !staysAbsent
}

// takePosition deletes the stored entry, and tries the new entry's first position. Where the document leaves a position, its terms there
// are deleted now, because another document may take that position before finish.
func (w *write) takePosition(tx sqldb.Querier) error {
	if !w.isNeeded() {
		return nil
	}
	e, before := w.entry, w.stored.position
	e.position = positionOf(e.Story, 0)
	// A document that moves cannot wait, or it would be found at neither position meanwhile.
	canWait := !e.removes && (before == 0 || before == e.position)
	w.isStaged = w.upkeep.noteWrite() && canWait && w.engine.stages
	if w.stored.digest != 0 {
		if err := w.deleteEntry(tx, e.UUID, before); err != nil {
			return err
		}
	}
	if before != 0 && !w.isStaged {
		if err := deleteTerms(tx, before); err != nil {
			return err
		}
	}
	return tx.Send(insertingDocument(e, &w.inserted))
}

// finish tries further positions where the first was taken, and stores the entry's texts and terms.
func (w *write) finish(tx sqldb.Querier) error {
	if !w.isNeeded() {
		return nil
	}
	e := w.entry
	for attempt := 1; w.inserted == 0; attempt++ {
		e.position = positionOf(e.Story, attempt)
		if err := tx.Run(insertingDocument(e, &w.inserted)); err != nil {
			return err
		}
	}
	if e.terms != "" {
		if err := insertTexts(tx, e); err != nil {
			return err
		}
	}
	if w.isStaged {
		return stage(tx, stagedTerms{e.position, e.UUID, w.stored.position != 0, e.terms})
	}
	if e.Absence == "" {
		if err := w.insertTerms(tx, e.position, e.terms); err != nil {
			return err
		}
	}
	w.announce(tx)
	return nil
}

// announce queues the work that follows from a change to the index.
func (w *write) announce(tx sqldb.Querier) {
	priority := queue.Normal
	if w.entry.removes && w.stored.position != 0 {
		priority = queue.Urgent
	}
	if priority == queue.Urgent && !w.db.Postgres() {
		queueErasure(tx)
	}
	queueChanges(tx, priority, w.entry.UUID)
}
