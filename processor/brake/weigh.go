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
	// recently is for how long changes that have gone count together with those that wait.
	recently = 10 * time.Minute
	day      = 24 * time.Hour
	// steadyAfter is how long the number of held changes must stand still before the few that are left may go.
	// It is longer than rules.RevisitAfter, so each of them has been found again meanwhile.
	steadyAfter = time.Minute
)

// Limits say how many changes are too many to go by themselves.
type Limits struct {
	// More than OfChecked changes are too many where they are also more than one in OneInChecked of the documents checked.
	OfChecked, OneInChecked int
	// More than OfOut changes are too many where they are also more than one in OneInOut of the documents that are out.
	OfOut, OneInOut int
	// PerDay is the most that go in a day.
	PerDay int
}

// DefaultLimits returns those of the service.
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
	// out counts the documents that consumers hold, as far as the limits need.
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

// updateMemory forgets the releases of over a day ago, notes how many changes are held, and reports whether either is news.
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
	if why := s.whyTooMany(group, recently, pass.Checked); why != "" {
		return ruling{status: store.Held, why: why}
	}
	return ruling{releaseFoundBy: foundBy}
}

// weighHeld lets go of the few changes that are left once a common cause has gone. They must be few whatever the number of
// documents checked, and together with all that have gone that day, so that time alone never ends a hold sooner.
func (s *situation) weighHeld(group store.HoldGroup) ruling {
	isSteady := s.now.Sub(s.memory.HeldSince) >= steadyAfter
	if !isSteady || needsOperator(group) || s.whyTooMany(group, day, 0) != "" {
		return ruling{}
	}
	return ruling{releaseFoundBy: s.now}
}

// needsOperator reports whether changes can never go by themselves, since an exposure cannot be taken back.
func needsOperator(group store.HoldGroup) bool {
	return group.Harm == rules.Exposure && !group.Finder.Asked
}

// isAboutToBeWeighed reports whether a group's pass may end, or its wait, at any moment.
func (s *situation) isAboutToBeWeighed(group store.HoldGroup) bool {
	return group.Status == store.Waiting && s.now.Sub(group.Oldest) <= longestWait
}

// countsWith reports whether two harms are weighed together. Exposures are weighed apart from the others,
// so that a wider list of types holds up no removal.
func countsWith(a, b rules.Harm) bool { return (a == rules.Exposure) == (b == rules.Exposure) }

// released counts the changes of some harms that have gone by themselves within a span.
func (s *situation) released(within time.Duration, counts func(rules.Harm) bool) (count int) {
	for _, release := range s.memory.Releases {
		if counts(release.Harm) && s.now.Sub(release.At) < within {
			count += release.Count
		}
	}
	return count
}

// pending counts the changes that have not gone and are weighed with a group, whatever has found them. Dismissed changes count
// with those that were found at about the same time, so that dismissing some of many does not let the rest through.
func (s *situation) pending(group store.HoldGroup) (count int) {
	for _, other := range s.groups {
		isBygone := other.Status == store.Dismissed && group.Oldest.Sub(other.Newest) >= recently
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

// whyTooMany returns "" where the changes are few enough to go.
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
