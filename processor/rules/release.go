package rules

import (
	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
)

func (l *look) holdOf(document *model.Document) story.Hold {
	if l.Settings.HoldsAnyFormat {
		return story.Release(document, l.now)
	}
	return story.ReleaseByFormat(document, l.now)
}

// checkRelease withdraws a document that its publisher marks as not public. Unlike a policy's ruling, that mark changes only with the
// document or the time, so it needs no recheck.
func (l *look) checkRelease() *finding {
	if l.content == nil {
		return nil
	}
	hold := l.holdOf(l.content)
	if hold.Reason == "" {
		return nil
	}
	l.lookAgain = hold.Until
	return remove(Withdrawn, ReasonRelease, "the document is not public: %s", hold.Reason)
}
