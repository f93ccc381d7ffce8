package processor_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"post-publication-combiner/outputs/search"
	"post-publication-combiner/test/testbed"
)

func TestAnEmbargoInTheFTsFormatHoldsOnlyBesideAPublicOutput(t *testing.T) {
	t.Parallel()
	for outputs, messages := range map[string]int{"": 1, "search": 0} {
		bed := testbed.New(t)
		r := bed.Start(testbed.Env{"OUTPUTS": outputs}, search.New())
		bed.Publish(article(1, 1, `"embargoDate":"2099-01-01T00:00:00Z"`))
		r.Idle()
		assert.Len(t, bed.AllRecords(bed.CombinedTopic), messages, outputs)
	}
}
