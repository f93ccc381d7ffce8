package simulation

import (
	"flag"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
)

var (
	histories = flag.Uint64("histories", 2000, "how many histories to run")
	firstSeed = flag.Uint64("first", 1, "the seed of the first")
	oneSeed   = flag.Uint64("seed", 0, "run only this one, and print it")
)

// mostFailures is how many failing seeds are listed before the run gives up.
const mostFailures = 20

// oneInRealSQL is how few histories run on the real store.
const oneInRealSQL = 100

func run(t *testing.T, seed uint64, tracing bool) (w *world) {
	synctest.Test(t, func(t *testing.T) {
		var database tables = newMemoryTables()
		if seed%oneInRealSQL == oneInRealSQL-1 {
			database = openSQLTables(t, t.TempDir())
		}
		w = live(t.Context(), seed, tracing, database)
	})
	return w
}

func TestThePromiseHoldsInEveryHistory(t *testing.T) {
	if *oneSeed != 0 {
		w := run(t, *oneSeed, true)
		t.Log("\n" + strings.Join(w.trace, "\n"))
		assert.Empty(t, w.faults())
		return
	}
	var started, failures atomic.Uint64
	for worker := range runtime.GOMAXPROCS(0) {
		t.Run(fmt.Sprint("worker ", worker), func(t *testing.T) {
			t.Parallel()
			var report []string
			for n := started.Add(1); n <= *histories && failures.Load() < mostFailures; n = started.Add(1) {
				seed := *firstSeed + n - 1
				faults := run(t, seed, false).faults()
				if len(faults) == 0 {
					continue
				}
				if failures.Add(1) == 1 {
					report = append(report, run(t, seed, true).trace...)
				}
				report = append(report, fmt.Sprintf("-seed %d: %s", seed, faults[0]))
			}
			if len(report) > 0 {
				t.Error("\n" + strings.Join(report, "\n"))
			}
		})
	}
}

// Each of these seeds meets a case that only about one history in 200,000 has.
func TestThePromiseHoldsInRareHistories(t *testing.T) {
	for seed, rarity := range map[uint64]string{
		88743:  "a recheck carries an untimed revision from before its delete",
		114777: "a delete arrives before the store shows a revision that a fast clock has dated",
		143694: "a late revision and a late delete follow an untimed revision",
		186852: "a revision of a refused type is replaced during a takedown",
	} {
		assert.Empty(t, run(t, seed, false).faults(), rarity)
	}
}

func (w *world) faults() []string { return w.judge.faults }

func TestASeedReplaysExactly(t *testing.T) {
	t.Parallel()
	for seed := range uint64(oneInRealSQL - 1) {
		first := run(t, seed, true).trace
		assert.Equal(t, first, run(t, seed, true).trace, "seed %d", seed)
	}
}
