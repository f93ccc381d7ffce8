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
