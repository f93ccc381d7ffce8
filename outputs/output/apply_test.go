package output_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"post-publication-combiner/test/testbed"
)

func TestOnlyAHigherVersionIsApplied(t *testing.T) {
	bed := newBed(t)
	r := bed.Start(nil, new(probe))
	bed.Inject(bed.CombinedTopic, message(t, 1, 2, "two"), message(t, 1, 2, "repeat"), message(t, 1, 1, "one"))
	r.Idle()
	bed.Inject(bed.CombinedTopic, message(t, 1, 4, ""))
	r.Idle()
	bed.Inject(bed.ForcedTopic, message(t, 1, 3, "older-than-the-delete"), message(t, 1, 5, "five"))
	r.Idle()
	assert.Equal(t, "two gone five", state(r, 1, "state"))
	assert.Equal(t, "5", state(r, 1, "version"))
	assert.Contains(t, metrics(r), `combiner_output_messages_total{outcome="superseded",output="probe"} 3`)

	require.NoError(t, r.Stop())
	bed.Inject(bed.CombinedTopic, message(t, 1, 2, "two"), message(t, 1, 4, ""), message(t, 1, 5, "five"))
	r = bed.Start(nil, new(probe))
	r.Idle()
	assert.Equal(t, "two gone five", state(r, 1, "state"), "a replay after a restart")
}

func TestAnyOrderOnBothTopicsEndsAtTheHighestVersion(t *testing.T) {
	bed := newBed(t)
	const documents, versions = 20, 9
	random := rand.New(rand.NewPCG(6, 6))
	for _, topic := range []string{bed.CombinedTopic, bed.ForcedTopic} { // They are there before the output is switched on.
		for _, i := range random.Perm(documents * versions) {
			bed.Inject(topic, message(t, i/versions, int64(i%versions+1), fmt.Sprint(i%versions+1)))
		}
	}
	r := bed.Start(nil, new(probe))
	r.Idle()
	for n := range documents {
		applied := strings.Fields(state(r, n, "state"))
		assert.IsIncreasing(t, applied)
		assert.Equal(t, len(applied)-1, slices.Index(applied, "9"))
		assert.NotEmpty(t, applied)
	}
}

func TestUnversionedAndUnreadableMessagesArePassedOver(t *testing.T) {
	bed := newBed(t)
	r := bed.Start(nil, new(probe))
	original := fmt.Sprintf("FTMSG/1.0\r\n\r\n"+`{"uuid":%q,"content":{"title":"original"},"deleted":false}`, testbed.ID(1))
	require.NoError(t, bed.Produce(t.Context(),
		&kgo.Record{Topic: bed.CombinedTopic, Value: []byte(original)}, &kgo.Record{Topic: bed.CombinedTopic, Value: []byte("{")},
		&kgo.Record{Topic: bed.CombinedTopic}))
	bed.Inject(bed.CombinedTopic, message(t, 1, 1, "ours"))
	r.Idle()
	assert.Equal(t, "ours", state(r, 1, "state"))
	assert.Contains(t, metrics(r), `combiner_output_messages_total{outcome="unversioned",output="probe"} 1`)
	assert.Contains(t, metrics(r), `combiner_output_messages_total{outcome="unreadable",output="probe"} 2`)
}

func TestARejectedDocumentIsReportedKeepsItsResultAndBlocksNoOther(t *testing.T) {
	bed := newBed(t)
	r := bed.Start(nil, new(probe))
	bed.Inject(bed.CombinedTopic, message(t, 1, 1, "good"), message(t, 1, 3, "unusable"), message(t, 1, 2, "late"),
		message(t, 2, 1, "unstorable"), message(t, 3, 1, "other"))
	r.Idle()
	assert.Equal(t, []string{"good", "", "other"}, []string{state(r, 1, "state"), state(r, 2, "state"), state(r, 3, "state")})
	assert.Equal(t, "the title is unusable", state(r, 1, "problem"))
	assert.Contains(t, strings.ToLower(state(r, 2, "problem")), "constraint")
	bed.Eventually("the metric", func() bool { return strings.Contains(metrics(r), `combiner_output_problems{output="probe"} 2`) })

	bed.Inject(bed.CombinedTopic, message(t, 1, 4, "mended"))
	r.Idle()
	assert.Equal(t, "good mended", state(r, 1, "state"))
	assert.Empty(t, state(r, 1, "problem"))
}

func TestAFailedChangeCommitsNothingAndIsTriedAgain(t *testing.T) {
	bed := newBed(t)
	output := new(probe)
	output.failing.Store(true)
	r := bed.Start(nil, output)
	bed.Inject(bed.CombinedTopic, message(t, 1, 1, "one"))
	bed.Eventually("two failures", func() bool { return output.failures.Load() >= 2 })
	assert.Equal(t, "0", state(r, 1, "version"))
	output.failing.Store(false)
	r.Idle()
	assert.Equal(t, "one", state(r, 1, "state"))
}
