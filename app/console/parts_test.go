package console

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"post-publication-combiner/app/ops"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAChangeShowsTheOldValueBesideTheNew(t *testing.T) {
	t.Parallel()
	changes, more := marked(t.Context(), ops.ChangesOf([]byte(`{"a.b/c":"High tide at noon today","tags":["x","y","z"]}`), []byte(`[
		{"op":"replace","path":"/a.b~1c","value":"High tide at night today"},
		{"op":"remove","path":"/tags/2"}, {"op":"remove","path":"/tags/1"}, {"op":"add","path":"/n","value":1.50}]`)))
	assert.Zero(t, more)
	assert.Equal(t, []change{
		{"/a.b~1c", []passage{{{"", "High tide at "}, {"del", "noon"}, {"ins", "night"}, {"", " today"}}}},
		{"/tags/2", []passage{{{"del", "z"}}}}, {"/tags/1", []passage{{{"del", "y"}}}}, {"/n", []passage{{{"ins", "1.50"}}}},
	}, changes)
}

func TestEditsFarApartInALongTextAreEachShownInContext(t *testing.T) {
	t.Parallel()
	filler := strings.Repeat("The tide came in, and went out again. ", 500)
	passages := passagesOf("<p>At noon "+filler+"ten boats left. "+filler, "<p>At dawn "+filler+"nine boats left. "+filler)
	require.Len(t, passages, 2)
	assert.Equal(t, passage{{"", "<p>At "}, {"del", "noon"}, {"ins", "dawn"}}, passages[0][:3])
	assert.Equal(t, passage{{"del", "ten"}, {"ins", "nine"}}, passages[1][1:3])
	assert.True(t, strings.HasPrefix(passages[1][3].Text, " boats left.") && len(passages[1][3].Text) < 200)
}

func TestTheSharedEndsOfTwoTextsAreEqualAndSplitNoCharacter(t *testing.T) {
	t.Parallel()
	text := rapid.StringOf(rapid.RuneFrom([]rune("aéè <")))
	rapid.Check(t, func(t *rapid.T) {
		a, b := text.Draw(t, "a"), text.Draw(t, "b")
		prefix, suffix := sharedEnds(a, b)
		assert.True(t, strings.HasPrefix(b, a[:prefix]) && strings.HasSuffix(b[prefix:], a[len(a)-suffix:]))
		assert.True(t, utf8.ValidString(a[prefix:len(a)-suffix]))
	})
}

func TestAChartSpreadsRecordsOverMissedReadings(t *testing.T) {
	t.Parallel()
	now := time.Now()
	readings := []reading{{at: now.Add(-25 * time.Second), events: 1000}, {at: now.Add(-20 * time.Second), events: 1100},
		{at: now, events: 1300}}
	events := func(r reading) int64 { return r.events }
	assert.Equal(t, chart{Current: true, Now: 10, Peak: 20, Total: 300, Bars: []bar{{115, 1, 100}, {116, 4, 50}}},
		chartOf(readings, now, events))
	assert.False(t, chartOf(readings, now.Add(time.Minute), events).Current, "an old rate is not the present one")
}
