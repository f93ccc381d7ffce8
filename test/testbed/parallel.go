package testbed

import (
	"flag"
	"testing"
)

// RunMostlyIdle is TestMain for tests that spend their time waiting: more run at once than there are cores, unless -parallel is given.
func RunMostlyIdle(m *testing.M) {
	_ = flag.Set("test.parallel", "6") // The testing package has declared it.
	m.Run()
}
