package recipes

import "time"

// WithGrace is New with another time for which old content stays.
func WithGrace(grace time.Duration) *Feed { return &Feed{grace: grace} }
