package rules

import "time"

// recheckAfter returns the delays of the rechecks, each counted from the provisional answer. The second delay leaves room to wait
// out a lagging store within 90 s.
func recheckAfter() []time.Duration {
	return []time.Duration{15 * time.Second, 55 * time.Second, 10 * time.Minute, time.Hour}
}

// NextRecheck returns when to look again after a provisional answer, or zero after the last recheck.
func NextRecheck(answered, now time.Time) time.Time {
	for _, after := range recheckAfter() {
		if next := answered.Add(after); next.After(now.Add(time.Second)) {
			return next
		}
	}
	return time.Time{}
}

// LongestRetry is the longest pause between two looks that have failed.
const LongestRetry = 5 * time.Minute

// RetryAfter returns the pause after a number of looks have had to wait. A store that is behind is asked often,
// since it soon catches up or else is taken as right.
func RetryAfter(reason Reason, failures int) time.Duration {
	pause := time.Second << min(failures-1, 10)
	switch reason {
	case ReasonStop:
		return 0
	case ReasonLag:
		return min(pause, 2*time.Second)
	}
	return min(pause, LongestRetry)
}

// RevisitAfter is the pause between two looks at a document whose change is held.
const RevisitAfter = 20 * time.Second
