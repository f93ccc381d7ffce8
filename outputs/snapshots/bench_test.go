package snapshots_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// BenchmarkList reads a page of 100, of a document with few snapshots and of one with many.
func BenchmarkList(b *testing.B) {
	d := newDesk(b).open(nil)
	for _, count := range []int{100, 10_000} {
		messages := history(b, count, count)
		for i := 0; i < count; i += 1000 { // Each wait has its own timeout.
			d.Inject(d.CombinedTopic, messages[i:min(i+1000, count)]...)
			d.Idle()
		}
	}
	oldest := fmt.Sprint(route(10_000), "?before=", march().Add(100*time.Second).Format(time.RFC3339))
	for _, c := range [][2]string{{"Of100", route(100)}, {"Of10000", route(10_000)}, {"Of10000LastPage", oldest}} {
		b.Run(c[0], func(b *testing.B) {
			require.EqualValues(b, 100, d.read(c[1]).Get("snapshots.#").Int())
			for b.Loop() {
				d.read(c[1])
			}
		})
	}
}
