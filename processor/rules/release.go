package rules

import "post-publication-combiner/model/story"

// checkRelease holds back what its own publisher marks as not public. Unlike a policy's ruling, that changes only with
// the document or the time, so it calls for no recheck.
func (l *look) checkRelease() *finding {
	if l.content == nil {
		return nil
	}
	hold := story.Release(l.content, l.now)
	if hold.Reason == "" {
		return nil
	}
	l.lookAgain = hold.Until
	return remove(Withdrawn, ReasonRelease, "the document is not public: %s", hold.Reason)
}
