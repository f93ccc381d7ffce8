package app

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"post-publication-combiner/internal/wait"
)

const (
	// memoryLimit leaves room within 256 MiB for the program's code and SQLite's pages, which Go does not count.
	memoryLimit = 136 << 20
	// heapFloor is what the heap may grow to before a collection, however little of it is live.
	// A fixed GOGC would either collect small documents' garbage far too often, or let a backlog's heap double.
	heapFloor = 74 << 20
)

// limitMemory sets Go's memory limit, unless GOMEMLIMIT does.
func limitMemory() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memoryLimit)
	}
}

// tuneMemory adjusts the GC percentage so that the heap may reach heapFloor, until ctx ends. It does nothing where GOGC is set.
func tuneMemory(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	percent := int64(100)
	for wait.Sleep(ctx, 100*time.Millisecond) {
		metrics.Read(samples)
		live, stacks := int64(samples[0].Value.Uint64()), int64(samples[1].Value.Uint64())
		wanted := min(max((heapFloor-live)*100/(live+stacks+1), 30), 300)
		wanted -= wanted % 10 // Setting it stops the world for a moment, so it moves in steps of ten.
		if wanted != percent {
			percent = wanted
			debug.SetGCPercent(int(percent))
		}
	}
}
