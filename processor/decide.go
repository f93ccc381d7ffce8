package processor

import (
	"cmp"
	"time"

	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
)

// compose is nil where the task has nothing to send.
func compose(t *task, row *store.Document, s state) *model.Combination {
	message := &model.Combination{UUID: t.id, Trigger: t.trigger}
	event := t.contentEvent()
	if event != nil {
		message.ContentURI = event.ContentURI
	}
	if takesDown(t, row) || s.withdrawn && !t.forced() {
		message.Trigger = model.Trigger{Kind: model.TriggerWithdrawn}
	}
	switch {
	case s.reason == "":
		message.Content, message.Internal, message.LastModified = s.content, s.internal, s.content.LastModified()
		if row.Takedown&store.RecipesOnly == 0 {
			message.Recipes, message.RecipeErrors = s.content.Recipes(t.id)
		}
	case !sendsDelete(t, row, s):
		return nil
	case s.reason == ReasonDeleted && event != nil && row.Presence != model.Deleted:
		message.Deleted, message.LastModified = true, cmp.Or(event.LastModified, event.Payload.LastModified())
	default:
		message.Deleted, message.LastModified = true, row.LastModified
	}
	return message
}

func takesDown(t *task, row *store.Document) bool {
	return row.Takedown != 0 && (t.kind == store.Takedown || t.kind == store.Amend)
}

// sendsDelete is asked where the content cannot be sent.
func sendsDelete(t *task, row *store.Document, s state) bool {
	mayBeOut, everSent := row.Public || t.insists(), row.Version != 0
	switch {
	case t.trigger.Kind == model.TriggerForce:
		return false
	case s.withdrawn:
		return mayBeOut || t.forced() && everSent
	case s.reason != ReasonDeleted:
		// Where a document cannot be sent without its recipes, only a delete takes them down.
		return t.kind == store.Amend && takesDown(t, row) && row.Public
	case t.trigger.Kind == model.TriggerAnnotations:
		// Annotations that outlive their document are answered with the delete, lest they seem to bring it back.
		return mayBeOut || !everSent || s.internal.HasAnnotations()
	}
	return mayBeOut || t.forced() || t.event != nil
}

// begin gives the message its version, and marks the row for the case that the outcome is never learned.
func begin(t *task, row *store.Document, message *model.Combination) (version int64) {
	message.Version = max(time.Now().UnixMicro(), row.Version+1)
	row.Version, row.Public = message.Version, row.Public || !message.Deleted
	if !t.forced() {
		row.CombinedVersion = message.Version
	}
	if !t.forced() || message.Digest() != row.Sent {
		row.Sent = 0
	}
	return message.Version
}

// remember notes in the row what must not be forgotten before the settlement.
func remember(t *task, row *store.Document, s state, found resolution) {
	if s.known && s.digest() != row.Content {
		// An event is delivered again until it is settled, so only other work has to leave a mark.
		row.Content, row.Unannounced = s.digest(), row.Unannounced || t.event == nil
	}
	row.HasEdges = row.HasEdges || len(found.edges) > 0
}

// followUp decides what is stored and queued once the message, if there is one, is acknowledged.
func followUp(t *task, row *store.Document, s state, found resolution) (settlement store.Settlement) {
	acceptedEvent := t.event != nil && s.reason != ReasonOrigin
	if acceptedEvent || t.insists() || t.kind == store.Recheck || row.Unannounced {
		settlement.IfDependedOn = append(settlement.IfDependedOn, fanOut(t.id, t.caller.TransactionID))
	}

	gone := s.reason == ReasonDeleted || s.withdrawn
	// What is public may have to be withdrawn, and this task does not say so on the combined topic.
	owesReview := row.Public && (s.unseen || gone && t.forced())
	switch recheck := t.followedBy(store.Recheck, recheckAfter[0]); {
	case owesReview:
		settlement.Queue = append(settlement.Queue, t.followedBy(store.Review, 0))
	case !s.guessed || t.kind == store.Recheck: // A recheck puts itself off.
	case s.unseen:
		settlement.IfDependedOn = append(settlement.IfDependedOn, recheck)
	default:
		settlement.Queue = append(settlement.Queue, recheck)
	}
	for _, target := range found.doubtful {
		settlement.Queue = append(settlement.Queue, reread(target, t.caller.TransactionID))
	}

	// A forced message leaves the edges unseen, so it never uses up a refresh that the combined topic is owed.
	// A refresh proves that there are edges, although a crash may have kept the row from saying so.
	edgesAreKnown, mayHaveEdges := s.reason == "" || gone, row.HasEdges || t.kind == store.Refresh
	settlement.ReplaceEdges, settlement.Edges = !t.forced() && edgesAreKnown && mayHaveEdges, found.edges
	return settlement
}
