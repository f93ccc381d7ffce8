package app

import (
	"os"
	"runtime/debug"

	"post-publication-combiner/internal/budget"
)

// limitMemory sets Go's memory limit, unless GOMEMLIMIT does.
func limitMemory() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(budget.HeapLimit)
	}
}

// collectLessOften lets the heap triple between collections, within the memory limit, unless GOGC is set. It is for outputs on
// PostgreSQL, whose driver copies each stored document several times. With all outputs on, it saves a tenth of an event's CPU time.
func collectLessOften() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200)
	}
}
