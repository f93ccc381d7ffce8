package rules

import "post-publication-combiner/model"

// findOwnContent is findContent with the built-in store. That orders its writes and is never behind, so what it has is
// current whatever any event or clock says. A document that it has never had is judged as it would be with any other store.
func (l *look) findOwnContent() *finding {
	if found := await(l.Upstream.Stored, Need{Fact: StoredContent}); found != nil {
		return found
	}
	stored, n := l.Upstream.Stored.Value, &l.memory.Newest
	if stored == nil && !n.Announced && !l.memory.State.Out() {
		return nil // Its first write will announce itself.
	}
	if stored == nil {
		return l.findUpstreamContent()
	}
	*n = Newest{Presence: Present, Announced: true, ContentURI: n.ContentURI}
	l.memory.Allowed.Time = 0
	if stored.SaysDeleted() {
		n.Presence = Gone
		l.memory.Allowed.LastModified = stored.LastModified()
		return deleted()
	}
	if l.predatesDelete() {
		n.Presence = Gone
		l.memory.Allowed.LastModified = l.before.Allowed.LastModified
		return deleted()
	}
	l.content = stored
	return nil
}

// predatesDelete reports whether the store has deleted the document, and the look has no event of a later write.
// What the store has then is either about to be announced, or has come back with a backup.
func (l *look) predatesDelete() bool {
	ownDelete := l.before.State == Deleted && l.before.Newest.Presence == Gone && l.before.Newest.Time == 0
	if !ownDelete || !l.hasPayload() {
		return ownDelete
	}
	return model.InstantOf(l.Event.LastModified, l.now) <= model.InstantOf(l.before.Allowed.LastModified, l.now)
}
