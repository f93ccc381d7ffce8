package server

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"
)

func TestAChangeShowsTheOldValueBesideTheNew(t *testing.T) {
	t.Parallel()
	changes, more := changesOf(gjson.Parse(`{"a.b/c":"High tide at noon today","tags":["x","y","z"]}`), gjson.Parse(`[
		{"op":"replace","path":"/a.b~1c","value":"High tide at night today"},
		{"op":"remove","path":"/tags/1"}, {"op":"remove","path":"/tags/1"}, {"op":"add","path":"/n","value":1.50}]`))
	assert.Zero(t, more)
	assert.Equal(t, []change{
		{"/a.b~1c", &edit{"High tide at ", "noon", " today"}, &edit{"High tide at ", "night", " today"}},
		{"/tags/1", &edit{Changed: "y"}, nil}, {"/tags/1", &edit{Changed: "z"}, nil}, {"/n", nil, &edit{Changed: "1.50"}},
	}, changes)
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
	readings := []reading{{at: now.Add(-25 * time.Second), events: 1000}, {at: now.Add(-20 * time.Second), events: 1100}, {at: now, events: 1300}}
	events := func(r reading) int64 { return r.events }
	assert.Equal(t, chart{Current: true, Now: 10, Peak: 20, Total: 300, Bars: []bar{{115, 1, 100}, {116, 4, 50}}}, chartOf(readings, now, events))
	assert.False(t, chartOf(readings, now.Add(time.Minute), events).Current, "an old rate is not the present one")
}
