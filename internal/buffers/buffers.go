// Package buffers recycles the byte slices that documents pass through. They are most of what the service allocates,
// and each collection that they cause has to scan a thousand goroutines. Recycling saves a tenth of an event's CPU time
// (BenchmarkBacklog). The package imports nothing else of this project.
package buffers

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/s2"
)

const (
	step    = 2 << 10
	largest = 128 << 10
)

// pools has buffers of (i+1)*step bytes at i.
var pools [largest / step]sync.Pool

// Get returns an empty slice with room for size bytes.
func Get(size int) []byte {
	if size <= step/2 || size > largest {
		return make([]byte, 0, size)
	}
	class := (size - 1) / step
	if buffer, ok := pools[class].Get().(*[]byte); ok {
		return (*buffer)[:0]
	}
	return make([]byte, 0, (class+1)*step)
}

// Put takes a slice that nothing refers to any more.
func Put(buffer []byte) {
	if size := cap(buffer); size >= step && size <= largest {
		pools[size/step-1].Put(&buffer)
	}
}

// Compress returns data as an S2 block. The result has no spare capacity, since callers hold it until a commit.
func Compress(data []byte) []byte {
	room := Get(s2.MaxEncodedLen(len(data)))
	defer Put(room)
	return bytes.Clone(s2.Encode(room[:cap(room)], data))
}
