package brake

import (
	"fmt"
	"slices"
	"time"

	"post-publication-combiner/internal/store"
	"post-publication-combiner/processor/rules"
)

const (
	// longestWait is how long a change waits, while its pass runs, to see whether many more follow.
	longestWait = 30 * time.Second
	// recentWindow is how long released changes still count together with waiting changes.
	recentWindow = 10 * time.Minute
	day          = 24 * time.Hour
	// steadyAfter is how long the number of held changes must stay the same before the remaining few may be released. It is longer than
	// rules.RevisitAfter, so each of those changes has been found again meanwhile.
	steadyAfter = time.Minute
)

// Limits say how many changes are too many to be released without an operator.
type Limits struct {
	// More than OfChecked changes are too many where they are also more than one in OneInChecked of the documents checked.
	OfChecked, OneInChecked int
	// More than OfOut changes are too many where they are also more than one in OneInOut of the documents that are out.
	OfOut, OneInOut int
	// PerDay is the most changes that the brake releases in a day.
	PerDay int
}

// DefaultLimits returns the limits that the service uses.
func DefaultLimits() Limits {
	return Limits{OfChecked: 20, OneInChecked: 50, OfOut: 5, OneInOut: 4, PerDay: 500}
}

// situation is all that one run of the brake knows.
type situation struct {
	limits Limits
	now    time.Time
	groups []store.HoldGroup
	// passes has an entry for each finder whose holds waited when the run began.
	passes map[store.Finder]store.PassState
	memory store.BrakeMemory
	// out counts the documents that consumers hold. The count stops at the largest number that can affect a limit.
	out int
}

// ruling is what becomes of a group of holds. The zero ruling leaves them as they are.
type ruling struct {
	// status is the holds' new status, and why the reason for it.
	status store.HoldStatus
	why    string
	// releaseFoundBy lets through the holds that were found by that time.
	releaseFoundBy time.Time
}

// updateMemory forgets releases that are over a day old, records how many changes are held, and reports whether the memory changed.
func (s *situation) updateMemory() (changed bool) {
	before := len(s.memory.Releases)
	s.memory.Releases = slices.DeleteFunc(s.memory.Releases, func(r store.Release) bool { return s.now.Sub(r.At) >= day })
	held := 0
	for _, group := range s.groups {
		if group.Status == store.Held {
			held += group.Count
		}
	}
	if held == s.memory.Held {
		return len(s.memory.Releases) != before
	}
	s.memory.Held = held
	s.memory.HeldSince = s.now
	return true
}

func (s *situation) weigh(group store.HoldGroup) ruling {
	switch group.Status {
	case store.Waiting:
		return s.weighWaiting(group)
	case store.Held:
		return s.weighHeld(group)
	}
	return ruling{}
}

func (s *situation) weighWaiting(group store.HoldGroup) ruling {
	pass := s.passes[group.Finder]
	foundBy := s.now
	if !pass.Ended {
		foundBy = s.now.Add(-longestWait)
	}
	switch {
	case pass.Cancelled:
		return ruling{status: store.Cancelled, why: store.WhyCancelled(group.Finder.Name)}
	case !pass.Ended && group.Oldest.After(foundBy):
		return ruling{}
	case needsOperator(group):
		return ruling{status: store.Held, why: "only an operator may let out what was kept back, and " + group.Finder.String() + " would"}
	}
	if why := s.whyTooMany(group, recentWindow, pass.Checked); why != "" {
		return ruling{status: store.Held, why: why}
	}
	return ruling{releaseFoundBy: foundBy}
}

// weighHeld releases the few changes that are left once a common cause has gone. They must be few regardless of how many documents were
// checked, and together with all of that day's releases, so that mere waiting never ends a hold.
func (s *situation) weighHeld(group store.HoldGroup) ruling {
	isSteady := s.now.Sub(s.memory.HeldSince) >= steadyAfter
	if !isSteady || needsOperator(group) || s.whyTooMany(group, day, 0) != "" {
		return ruling{}
	}
	return ruling{releaseFoundBy: s.now}
}

// needsOperator reports whether only an operator may release a group's changes, because an exposure cannot be taken back.
func needsOperator(group store.HoldGroup) bool {
	return group.Harm == rules.Exposure && !group.Finder.Asked
}

// isAboutToBeWeighed reports whether a group still awaits a decision, which is due as soon as its pass ends or longestWait has passed.
func (s *situation) isAboutToBeWeighed(group store.HoldGroup) bool {
	return group.Status == store.Waiting && s.now.Sub(group.Oldest) <= longestWait
}

// countsWith reports whether two harms are weighed together. Exposures are weighed apart from the others,
// so that a wider list of types holds up no removal.
func countsWith(a, b rules.Harm) bool { return (a == rules.Exposure) == (b == rules.Exposure) }

// released counts the changes that the brake has released within a period, of the harms for which counts is true.
func (s *situation) released(within time.Duration, counts func(rules.Harm) bool) (count int) {
	for _, release := range s.memory.Releases {
		if counts(release.Harm) && s.now.Sub(release.At) < within {
			count += release.Count
		}
	}
	return count
}

// pending counts the unreleased changes that are weighed together with a group, whichever pass found them. Dismissed changes count too if
// they were found at about the same time, so that dismissing some of many does not release the rest.
func (s *situation) pending(group store.HoldGroup) (count int) {
	for _, other := range s.groups {
		isBygone := other.Status == store.Dismissed && group.Oldest.Sub(other.Newest) >= recentWindow
		if countsWith(other.Harm, group.Harm) && !isBygone {
			count += other.Count
		}
	}
	return count
}

// archive counts the documents that are out, and those that the brake has removed within a span.
func (s *situation) archive(within time.Duration) int {
	return s.out + s.released(within, func(harm rules.Harm) bool { return harm == rules.Removal })
}

// whyTooMany names the limit that a group's changes exceed, or returns "" if they are few enough to be released.
func (s *situation) whyTooMany(group store.HoldGroup, within time.Duration, checked int) string {
	isAlike := func(harm rules.Harm) bool { return countsWith(harm, group.Harm) }
	pending, archive := s.pending(group), s.archive(within)
	count, today := pending+s.released(within, isAlike), pending+s.released(day, isAlike)
	what := fmt.Sprintf("%d documents would be removed or degraded", count)
	if group.Harm == rules.Exposure {
		what = fmt.Sprintf("%d documents that were kept back would be let out", count)
	}
	switch {
	case count > s.limits.OfChecked && count*s.limits.OneInChecked > checked:
		return fmt.Sprintf("%s, of %d that were checked", what, max(checked, count))
	case today > s.limits.PerDay:
		return fmt.Sprintf("%s, and at most %d such changes go by themselves in a day", what, s.limits.PerDay)
	case count > s.limits.OfOut && count*s.limits.OneInOut > archive:
		return fmt.Sprintf("%s, in an archive of %d", what, archive)
	}
	return ""
}
