package output_test

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/test/testbed"
)

func purge(n int, soft bool, status int) testbed.Purge {
	return testbed.Purge{Path: "/" + string(testbed.ID(n)) + "/a b?", Soft: soft, Status: status}
}

func TestAPurgeIsSoftUnlessSomethingWasRemoved(t *testing.T) {
	bed := newBed(t)
	cdn := bed.UseCDN()
	r := bed.Start(testbed.Env{"CDN_HOST": "HTTPS://CDN.example/"}, new(probe))
	bed.Inject(bed.CombinedTopic, message(t, 1, 1, "one"))
	r.Idle()
	bed.Inject(bed.CombinedTopic, message(t, 1, 2, ""))
	r.Idle()
	assert.Equal(t, []testbed.Purge{purge(1, true, http.StatusOK), purge(1, false, http.StatusOK)}, cdn.Purges())
}

func TestAFailedPurgeDelaysNothingAndIsRetriedAfterARestart(t *testing.T) {
	bed := newBed(t)
	cdn := bed.UseCDN()
	cdn.Answer(func(testbed.Purge) int { return http.StatusNotFound })
	r := bed.Start(nil, new(probe))
	bed.Inject(bed.CombinedTopic, message(t, 1, 1, ""), message(t, 1, 2, "back"))
	bed.Eventually("both messages", func() bool { return state(r, 1, "state") == "gone back" })
	bed.Eventually("the failure to show", func() bool {
		return r.Admin(http.MethodGet, "/admin/status", "").Text(`outputs.#(output="cdn").problems`) == "1"
	})
	require.NoError(t, r.Stop())
	assert.NotContains(t, r.Log(), bed.Env["FASTLY_API_KEY"])

	cdn.Answer(nil)
	bed.Start(nil, new(probe))
	cdn.Await(purge(1, false, http.StatusOK)) // The removal still counts, though a change has followed it.
}

func TestAChangeDuringItsPurgeIsPurgedAgain(t *testing.T) {
	bed := newBed(t)
	cdn := bed.UseCDN()
	var begun, changed atomic.Bool
	cdn.Answer(func(testbed.Purge) int {
		if !begun.Swap(true) {
			assert.Eventually(t, changed.Load, testbed.Timeout, time.Millisecond)
		}
		return http.StatusOK
	})
	r := bed.Start(nil, new(probe))
	bed.Inject(bed.CombinedTopic, message(t, 1, 1, "one"))
	bed.Eventually("the first purge", begun.Load)
	bed.Inject(bed.CombinedTopic, message(t, 1, 2, "two"))
	bed.Eventually("the change", func() bool { return state(r, 1, "version") == "2" })
	changed.Store(true)
	r.Idle()
	assert.Len(t, cdn.Purges(), 2)
}
