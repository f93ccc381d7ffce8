package rules

// findOwnContent is findContent for the built-in store. That store orders its writes and is never behind, so its document is current
// whatever any event or clock says. A document that it has never had is judged as with an external store.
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
	if stored.SaysDeleted() {
		n.Presence = Gone
		l.memory.Allowed.LastModified = stored.LastModified()
		return deleted()
	}
	l.content = stored
	return nil
}
