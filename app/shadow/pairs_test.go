package shadow

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
)

func TestEachKindOfPairIsReportedWithItsCause(t *testing.T) {
	t.Parallel()
	const id = "0f1e2d3c-4b5a-4000-8000-000000000001"
	const title = `"content":{"title":"A"}`
	for name, test := range map[string]struct {
		// ours and theirs have the members of each service's messages, which all share one request id.
		ours, theirs      []string
		same, unexplained int
		cause             string
	}{
		"added members": {ours: []string{title + `,"version":7,"recipes":[]`}, theirs: []string{title}, same: 1},
		"members in another order": {
			ours: []string{`"content":{"a":1,"b":2.0}`}, theirs: []string{`"content":{"b":2,"a":1}`}, same: 1,
		},
		"an annotation member that the original drops": {
			ours: []string{`"metadata":[{"thing":{"id":"x","extra":1}}]`}, theirs: []string{`"metadata":[{"thing":{"id":"x"}}]`}, same: 1,
		},
		"another title": {ours: []string{title}, theirs: []string{`"content":{"title":"B"}`}, unexplained: 1, cause: "content differs"},
		"only ours":     {ours: []string{title}, unexplained: 1, cause: "the original sent nothing"},
		"only theirs":   {theirs: []string{title}, unexplained: 1, cause: "no event has its request id"},
		"a repeat":      {ours: []string{title}, theirs: []string{title, title}, same: 1, cause: "the original sent it more than once"},
		"a withdrawal":  {ours: []string{`"deleted":true,"trigger":{"kind":"withdrawn"}`}, cause: withdrawal},
		"a refresh":     {ours: []string{title + `,"trigger":{"kind":"dependency"}`}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pairs := NewPairs(t.TempDir())
			for from, messages := range map[side][]string{ours: test.ours, theirs: test.theirs} {
				for _, members := range messages {
					record := fmt.Appendf(nil, "FTMSG/1.0\r\nX-Request-Id: tid_1\r\n\r\n{\"uuid\":%q,%s}", id, members)
					message, err := model.ParseMessage(record)
					require.NoError(t, err)
					pairs.add(from, message, time.Now())
				}
			}
			report, err := pairs.report(time.Now())
			require.NoError(t, err)
			assert.Equal(t, test.same, report.Same)
			assert.Equal(t, test.unexplained, report.Unexplained)
			var causes string
			for _, findings := range [][]Finding{report.Different, report.OnlyOriginal, report.OnlyOurs} {
				for _, finding := range findings {
					causes += finding.Cause
				}
			}
			assert.Equal(t, test.cause, causes)
		})
	}
}
