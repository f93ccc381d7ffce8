package rules

import (
	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
)

// checkStanding is for a document that cannot be sent as it is now, and whose last message may show what has been
// removed since, or may not be the last on the topic. That message is sent again without it, or the document is withdrawn.
func (l *look) checkStanding(found *finding) *finding {
	if found.verdict == Wait && l.Trigger.Priority == Urgent { // A look with more patience takes over.
		found = l.leave(found.reason, "%s", found.detail)
	}
	mustAnswer := l.Trigger == Retract || l.Trigger == Amend || l.Trigger == Resend
	if found.verdict != Keep || !mustAnswer || !l.memory.OwesDelete() {
		return found
	}
	if !l.before.State.Out() {
		return &finding{verdict: Remove, state: l.before.State, reason: found.reason, detail: found.detail}
	}
	if pending := await(l.Standing, Need{Fact: LastMessage}); pending != nil {
		return pending
	}
	kept := l.keep(found.reason, "%s", found.detail)
	standing := l.Standing.Value
	if standing.Last != nil && !standing.Last.Deleted {
		kept.standing = l.withoutRemoved(standing)
		return kept
	}
	exposes := l.Trigger == Resend || l.memory.Takedown.Has(RecipesOnly)
	for _, target := range standing.Targets {
		exposes = exposes || target.State.Removed() || target.Takedown != 0
	}
	if !exposes {
		return kept
	}
	return remove(Unsent, found.reason, "its last message cannot stand, and %s", found.detail)
}

func (l *look) withoutRemoved(standing Standing) *model.Combination {
	message := standing.Last.Combination()
	if l.memory.Takedown.Has(RecipesOnly) {
		message.Recipes, message.RecipeErrors = nil, nil
	}
	dependencies := model.ParseDependencies(message.Dependencies)
	for _, entry := range dependencies.All() {
		memory := standing.Targets[entry.UUID]
		target, removed := RemovedTarget(memory)
		switch {
		case entry.Content == nil:
		case removed:
			*entry = model.Dependency{Reference: entry.Reference, Status: target.Status, Removed: target.Deleted}
		case memory.Takedown.Has(RecipesOnly):
			content := &model.Document{Raw: entry.Content, Object: rawjson.ObjectOf(entry.Content)}
			entry.Content = content.WithoutRecipes().Raw
		// It has come back, but not as it was. The two times may be by different replicas' clocks.
		case memory.Delivery.RemovedAt+clockSlack.Microseconds() > standing.Last.Version:
			*entry = model.Dependency{Reference: entry.Reference, Status: model.StatusUnavailable}
		}
	}
	if len(dependencies) > 0 {
		message.Dependencies = dependencies.Append(nil)
	}
	return message
}
