package recipes

import "time"

// WithGrace is New with another time for which old content stays.
func WithGrace(grace time.Duration) *Feed { return &Feed{grace: grace, now: time.Now} }

// WithClock is New with another idea of what day it is.
func WithClock(now func() time.Time) *Feed { return &Feed{grace: time.Hour, now: now} }
