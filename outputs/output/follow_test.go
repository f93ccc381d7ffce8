package output_test

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/messages"
	"post-publication-combiner/outputs/output"
	"post-publication-combiner/outputs/search"
	"post-publication-combiner/test/testbed"
)

// variant is the probe with a format, and with an Apply that can hang.
type variant struct {
	probe
	format  int64
	hanging atomic.Bool
	// slow is a document that takes longer than a batch allows.
	slow model.UUID
}

func (v *variant) Describe() output.Description {
	d := v.probe.Describe()
	d.Format = v.format
	return d
}

func (v *variant) Apply(ctx context.Context, message *output.Message, memory *budget.Lease) (output.Change, error) {
	if message.UUID == v.slow && !wait.Sleep(ctx, 1200*time.Millisecond) {
		return nil, ctx.Err()
	}
	for v.hanging.Load() {
		if !wait.Sleep(ctx, 10*time.Millisecond) {
			return nil, ctx.Err()
		}
	}
	return v.probe.Apply(ctx, message, memory)
}

func TestAnOutputFillsFromTheTableWhenItIsNewWasOffOrHasANewFormat(t *testing.T) {
	bed := newBed(t)
	const documents = 1200 // More than a page of the cursor's.
	publishWithout := func(count int, version int64, title string) {
		r := bed.Start(testbed.Env{"OUTPUTS": "messages"}, messages.New())
		var all []*model.Combination
		for n := range count {
			all = append(all, message(t, n, version, title))
		}
		bed.Inject(bed.CombinedTopic, all...)
		r.Idle()
		require.NoError(t, r.Stop())
	}
	runWith := func(format int64) []string {
		r := bed.Start(nil, &variant{format: format})
		r.Idle()
		defer func() { require.NoError(t, r.Stop()) }()
		return []string{state(r, 0, "state"), state(r, documents-1, "state")}
	}
	publishWithout(documents, 2, "one")
	assert.Equal(t, []string{"one", "one"}, runWith(1))
	publishWithout(1, 4, "")
	assert.Equal(t, []string{"one gone", "one"}, runWith(1))
	assert.Equal(t, []string{"one gone gone", "one one"}, runWith(2))
	assert.Equal(t, []string{"one gone gone", "one one"}, runWith(2))
}

func TestAnOutputThatHangsFallsBehindAloneAndCatchesUp(t *testing.T) {
	bed := newBed(t)
	slow := new(variant)
	slow.hanging.Store(true)
	r := bed.Start(testbed.Env{"OUTPUTS": "probe,search"}, slow, search.New())
	const documents = 600 // More than the consumer's window.
	for version := int64(2); version <= 4; version += 2 {
		var all []*model.Combination
		for n := range documents {
			all = append(all, message(t, n, version, fmt.Sprint("edition", version)))
		}
		bed.Inject(bed.CombinedTopic, all...)
	}
	bed.Eventually("search to have every document", func() bool { return r.Get("/search?q=edition4").Get("total").Int() == documents })
	assert.Positive(t, r.Admin(http.MethodGet, "/admin/status", "").Get("outputs.0.backlog").Int())

	slow.hanging.Store(false)
	r.Idle()
	for _, n := range []int{0, documents - 1} {
		assert.Equal(t, "4", state(r, n, "version"))
	}
}

func TestADocumentThatIsTooSlowForABatchIsPreparedAlone(t *testing.T) {
	bed := newBed(t)
	r := bed.Start(nil, &variant{slow: testbed.ID(1)})
	bed.Inject(bed.CombinedTopic, message(t, 0, 2, "before"), message(t, 1, 2, "slow"), message(t, 2, 2, "after"))
	r.Idle()
	assert.Equal(t, []string{"before", "slow", "after"}, []string{state(r, 0, "state"), state(r, 1, "state"), state(r, 2, "state")})
}

func TestOfTwoFormatsThatRunTogetherTheLaterOneStays(t *testing.T) {
	bed := newBed(t)
	bed.NeedPostgres()
	bed.UseFolder("PUBLIC_BUCKET_URL")
	bed.UseFolder("BUCKET_URL")
	earlier := bed.Start(nil, &variant{format: 1})
	earlier.Idle()
	later := bed.Start(nil, &variant{format: 2})
	for n := range 40 {
		bed.Inject(bed.CombinedTopic, message(t, n, 2, "one"))
	}
	allHaveLaterFormat := func() bool { return bed.Exec(`UPDATE applied SET problem = '' WHERE format = 2`) == 40 }
	bed.Eventually("every document to have the later format", allHaveLaterFormat)
	earlier.Idle()
	later.Idle()
	assert.True(t, allHaveLaterFormat(), "the earlier format takes no document back")
}
