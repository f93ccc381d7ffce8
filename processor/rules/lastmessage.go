package rules

import (
	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
)

// fallBackToLastMessage handles a document that cannot be sent as it is now, but whose last message may show something that has been
// removed since, or may not be the last on the topic. The last message is sent again without the removed parts. If Kafka no longer has that
// message, the document is withdrawn.
func (l *look) fallBackToLastMessage(found *finding) *finding {
	if found.verdict == Wait && l.Trigger.Priority == Urgent { // A Review, which has time to wait, takes over.
		found = l.leave(found.reason, "%s", found.detail)
	}
	if found.verdict != Keep || !l.Trigger.FallsBackToLastMessage || !l.memory.OwesDelete() {
		return found
	}
	if !l.before.State.Out() {
		found.verdict = Remove
		found.state = l.before.State
		return found
	}
	if pending := await(l.LastSent, Need{Fact: LastMessage}); pending != nil {
		return pending
	}
	if last := l.LastSent.Value.Message; last != nil && !last.Deleted {
		found.lastMessage = l.withoutRemoved(l.LastSent.Value)
		return found
	}
	if !l.lastMessageMustGo() {
		return found
	}
	if rebuilt := l.rebuildHeld(found); rebuilt != nil {
		return rebuilt
	}
	return remove(Unsent, found.reason, "its last message cannot stand, and %s", found.detail)
}

// lastMessageMustGo reports whether consumers may hold something that has been removed.
func (l *look) lastMessageMustGo() bool {
	if l.memory.Takedown.Has(RecipesOnly) || l.Trigger.DistrustsTopic && l.hold == nil {
		return true
	}
	for _, target := range l.LastSent.Value.Targets {
		if target.State.Removed() || target.Takedown != 0 {
			return true
		}
	}
	return false
}

// rebuildHeld makes a message for a held document from upstream's answers, since withdrawing the document would do
// more harm than the change that is held. It returns nil where that would send anything which a filter keeps back.
func (l *look) rebuildHeld(held *finding) *finding {
	switch {
	case held.insteadOf == nil:
		return nil
	case l.harm == Degradation:
		l.hold = nil
		return held.insteadOf
	case !l.isRevisionOut():
		return nil
	}
	found := l.take([]step{(*look).findInternal, (*look).findDependencies})
	switch {
	case found == nil:
		return l.show()
	case found.need.Fact != NoFact:
		return found
	}
	return nil
}

// withoutRemoved returns the last message without the recipes and the targets that have been removed since it was sent.
func (l *look) withoutRemoved(last LastSent) *model.Combination {
	message := last.Message.Combination()
	if l.memory.Takedown.Has(RecipesOnly) {
		message.Recipes = nil
		message.RecipeErrors = nil
	}
	dependencies := model.ParseDependencies(message.Dependencies)
	for _, entry := range dependencies.All() {
		memory := last.Targets[entry.UUID]
		target, removed := RemovedTarget(memory)
		// The two times may be by different replicas' clocks.
		removedSinceMessage := memory.Delivery.RemovedAt+clockSlack.Microseconds() > last.Message.Version
		switch {
		case entry.Content == nil:
		case removed:
			*entry = model.Dependency{Reference: entry.Reference, Status: target.Status, Removed: target.Deleted}
		case memory.Takedown.Has(RecipesOnly):
			content := &model.Document{Raw: entry.Content, Object: rawjson.ObjectOf(entry.Content)}
			entry.Content = content.WithoutRecipes().Raw
		case removedSinceMessage: // The target was removed and restored after this message, so the message's copy may hold removed text.
			*entry = model.Dependency{Reference: entry.Reference, Status: model.StatusUnavailable}
		}
	}
	if len(dependencies) > 0 {
		message.Dependencies = dependencies.Append(nil)
	}
	return message
}
