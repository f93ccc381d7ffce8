package content

import (
	"slices"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
)

// rowState is enough of a document to tell which of its rows a plan has changed. The times are in microseconds.
type rowState struct {
	live, draft, scheduled, annotated, firstPublished int64
	liveState                                         State
	exists, isLive, waits, hasAnnotations             bool
}

func rowStateOf(d *document) rowState {
	return rowState{
		live: microsOf(d.live.Modified), draft: microsOf(d.draft.Modified), scheduled: microsOf(d.scheduled.Modified),
		annotated: microsOf(d.annotated), firstPublished: microsOf(d.firstPublished), liveState: d.live.State,
		exists: d.exists(), isLive: d.live.exists(), waits: d.draft.exists() || d.scheduled.exists(), hasAnnotations: d.hasAnnotations,
	}
}

// saving writes a plan, a page of documents at a time.
type saving struct {
	*plan
	Request
	draftKinds []queue.Kind
	// announced has the documents whose live edition an entry has changed. unused has the documents with a
	// staged body that no edition uses.
	announced, unused map[model.UUID]bool
	// changes counts the request's rows in content_changes, and nextOrdinal is the next unused ordinal.
	changes, nextOrdinal int
	// erased are the documents whose old bodies are erased within the transaction. Jobs erase the old bodies of any further documents.
	erased []model.UUID
	// deletesText is set where a publisher has deleted something, so that the database's files have to be scrubbed.
	deletesText bool
	// statements collects the statements of the current page.
	statements []sqldb.Statement
}

// save writes the plan's documents, and queues all that must follow.
func (p *plan) save(request Request, draftKinds []queue.Kind) error {
	s := &saving{plan: p, Request: request, announced: map[model.UUID]bool{}, unused: map[model.UUID]bool{}, nextOrdinal: len(p.entries)}
	s.draftKinds = draftKinds
	s.addEntries()
	for page := range slices.Chunk(p.ids(), store.PageSize) {
		for _, id := range page {
			s.addLive(p.documents[id])
			s.addWaiting(p.documents[id])
		}
		if err := s.writePage(); err != nil {
			return err
		}
	}
	if s.changes > 0 {
		s.queue(announcement(p.request, request))
	}
	if s.deletesText {
		s.queue(scrubSoon())
	}
	p.tx.Defer(eraseOldBodies(p.db, s.erased)...)
	return p.saveAnnotations(request)
}

// writePage runs the current page's statements. For a small plan it defers them to the transaction's last round trip, unless
// saveAnnotations needs the rows first.
func (s *saving) writePage() error {
	statements := s.statements
	s.statements = nil
	if len(s.documents) > store.PageSize || slices.ContainsFunc(s.entries, func(e entry) bool { return e.setsAnnotations }) {
		return s.tx.Run(statements...)
	}
	s.tx.Defer(statements...)
	return nil
}

func (s *saving) queue(job queue.Job) { s.tx.Defer(queue.Add(job)...) }

// addEntries records what each entry has changed, and cancels the announcement of every entry that has changed no live edition.
func (s *saving) addEntries() {
	var unannounced []int64
	for i, e := range s.entries {
		result := s.outcomes[i]
		if result.changesLive {
			s.announced[e.UUID] = true
			s.changes++
		} else {
			unannounced = append(unannounced, int64(e.ordinal))
		}
		isEdition := s.documents[e.UUID].slot(e.State).isSameWrite(e.Revision)
		if e.exists() && !isEdition || e.setsAnnotations {
			s.unused[e.UUID] = true
		}
		s.deletesText = s.deletesText || result.state == Deleted
	}
	for page := range slices.Chunk(unannounced, store.PageSize) {
		s.statements = append(s.statements, dropChangesAt(s.db, s.request, page))
	}
}

func (s *saving) addLive(d *document) {
	before, after := s.stored[d.id], rowStateOf(d)
	isWritten := after.live != before.live
	hasNewTimes := after.annotated != before.annotated || after.firstPublished != before.firstPublished
	hasNewDescription := d.byEarlierRelease || after.liveState != before.liveState
	if isWritten || hasNewTimes || hasNewDescription {
		s.statements = append(s.statements, saveLive(d))
	}
	if isWritten && !s.announced[d.id] {
		s.statements = append(s.statements, addChange(s.request, s.nextOrdinal, d.id))
		s.nextOrdinal++
		s.changes++
	}
	if before.hasAnnotations && !after.hasAnnotations {
		s.statements = append(s.statements, clearAnnotations(d.id))
	}
	if d.live.exists() && !d.live.storedAsLive {
		s.statements = append(s.statements, rekeyBody(d.live, string(d.id)))
	}
	if isWritten && d.live.deleted() && s.eraseAtOnce(d.id) {
		s.queue(deleteCopy(d.id, s.TransactionID))
	}
}

func (s *saving) addWaiting(d *document) {
	before, after := s.stored[d.id], rowStateOf(d)
	draftChanges, scheduleChanges := after.draft != before.draft, after.scheduled != before.scheduled
	job := queue.Job{Kind: editionsKind, Key: string(d.id)}
	if draftChanges {
		s.addWaitingRow(d.draft, Draft)
	}
	if scheduleChanges {
		s.addWaitingRow(d.scheduled, Scheduled)
		job.TransactionID = s.TransactionID
	}
	leavesBodies := s.unused[d.id] || before.waits && (draftChanges || scheduleChanges)
	erasesLater := leavesBodies && !s.eraseAtOnce(d.id)
	draftEnds := draftChanges && !d.draft.exists()
	if erasesLater || scheduleChanges || draftEnds {
		s.queue(job)
	}
	s.deletesText = s.deletesText || before.waits && !after.exists
}

func (s *saving) addWaitingRow(r Revision, state State) {
	r.State = state
	for _, kind := range s.draftKinds {
		s.queue(queue.Job{Kind: kind, Key: string(r.UUID), Cause: r.Path})
	}
	s.statements = append(s.statements, saveWaiting(r))
	if r.exists() && r.storedAsLive {
		s.statements = append(s.statements, rekeyBody(r, waitingKey(r.UUID)))
	}
}

// eraseAtOnce has a document's old bodies erased within the transaction. It reports false once the transaction has
// as many as it can erase quickly.
func (s *saving) eraseAtOnce(id model.UUID) bool {
	isListed := len(s.erased) > 0 && s.erased[len(s.erased)-1] == id
	if !isListed && len(s.erased) < store.PageSize {
		s.erased = append(s.erased, id)
		return true
	}
	return isListed
}

// saveAnnotations stores the annotations that came with the entries. It announces a live document's annotations if they have changed, or if
// the document has just gone live.
func (p *plan) saveAnnotations(request Request) error {
	changed := map[model.UUID]bool{}
	for i, e := range p.entries {
		d := p.documents[e.UUID]
		if !e.setsAnnotations || p.outcomes[i].state != e.State || !d.exists() {
			continue
		}
		list, err := loadBody(p.tx, Revision{request: p.request, ordinal: annotationsOrdinal(e.ordinal)})
		if err != nil {
			return err
		}
		isNew, err := d.annotate(p.tx, list, p.moment)
		if err != nil {
			return err
		}
		changed[d.id] = changed[d.id] || isNew
	}
	for _, id := range p.ids() {
		d := p.documents[id]
		bringsAnnotations := d.hasAnnotations && !p.stored[id].isLive
		if d.live.exists() && (changed[id] || bringsAnnotations) {
			announceAnnotations(p.tx, id, request)
		}
	}
	return nil
}
