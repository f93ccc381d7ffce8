package snapshots

// WithSmallLimits is New, with limits that a test reaches quickly.
func WithSmallLimits() *Archive { return &Archive{removeBatch: 2, maxDiffTokens: 1000} }
