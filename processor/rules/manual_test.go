package rules_test

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/processor/rules"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// tableOf returns the cells of the table in a page of the manual that has a first heading, without its headings.
func tableOf(t *testing.T, page, heading string) (rows [][]string) {
	t.Helper()
	_, rest, found := strings.Cut(read(t, "../../docs/"+page), "\n| "+heading+" |")
	require.True(t, found, "%s has no table that starts with %q", page, heading)
	table, _, _ := strings.Cut(rest, "\n\n")
	for _, line := range strings.Split(strings.TrimSpace(table), "\n")[2:] {
		var cells []string
		for cell := range strings.SplitSeq(strings.Trim(line, "|"), "|") {
			cells = append(cells, strings.TrimSpace(cell))
		}
		rows = append(rows, cells)
	}
	return rows
}

func TestTheManualHasTheFreshnessCasesInTheirOrder(t *testing.T) {
	var names []string
	for _, row := range tableOf(t, "freshness.md", "Case") {
		names = append(names, row[0])
	}
	assert.Equal(t, rules.FreshnessCaseNames(), names)
}

func TestTheManualHasTheStoredValuesOfPresencesAndDisputes(t *testing.T) {
	stored := func(heading string) map[string]int {
		values := map[string]int{}
		for _, row := range tableOf(t, "freshness.md", heading) {
			value, err := strconv.Atoi(row[1])
			require.NoError(t, err)
			values[row[0]] = value
		}
		return values
	}
	assert.Equal(t, map[string]int{
		"Unheard": int(rules.Unheard), "Present": int(rules.Present), "Gone": int(rules.Gone),
		"Skipped": int(rules.Skipped), "Unstored": int(rules.Unstored),
	}, stored("Presence"))
	assert.Equal(t, map[string]int{
		"Undisputed": int(rules.Undisputed), "LateRevision": int(rules.LateRevision), "LateDelete": int(rules.LateDelete),
		"Unordered": int(rules.Unordered), "UnorderedDelete": int(rules.UnorderedDelete),
	}, stored("Dispute"))
}

// inWords returns a trigger's columns as the manual has them.
func inWords(trigger rules.Trigger) []string {
	var also []string
	for _, trait := range []struct {
		has  bool
		name string
	}{
		{trigger.Repeats, "repeats"},
		{trigger.SkipsDeletes, "skips deletes"},
		{trigger.FallsBackToLastMessage, "falls back"},
		{trigger.TakesOver, "takes over"},
		{trigger.DistrustsTopic, "distrusts the topic"},
	} {
		if trait.has {
			also = append(also, trait.name)
		}
	}
	return []string{
		trigger.Name,
		map[rules.Cause]string{rules.Announced: "announced", rules.FollowUp: "follow-up", rules.Unannounced: "unannounced"}[trigger.Cause],
		map[rules.Topic]string{rules.Combined: "combined", rules.Forced: "forced"}[trigger.Topic],
		map[rules.Priority]string{rules.Background: "background", rules.Live: "live", rules.Urgent: "urgent"}[trigger.Priority],
		map[rules.Headers]string{rules.OfDocument: "the document's", rules.OfEvent: "the event's", rules.OfForce: "fixed"}[trigger.Headers],
		cmp.Or(strings.Join(also, "; "), "nothing"),
	}
}

func TestTheManualHasEveryTriggerWithItsColumns(t *testing.T) {
	require.Len(t, triggers, strings.Count(read(t, "triggers.go"), "= Trigger{"), "the tests' list lacks a trigger")
	// The topic and the priority may go on to say where a caller chooses another.
	usual := func(cell string) string {
		return strings.FieldsFunc(cell, func(r rune) bool { return r == ',' || r == ';' })[0]
	}
	var want, documented [][]string
	for _, trigger := range triggers {
		want = append(want, inWords(trigger))
	}
	for _, row := range tableOf(t, "architecture.md", "Trigger") {
		columns := []string{row[0], row[2], usual(row[3]), usual(row[4]), row[5], cmp.Or(row[6], "nothing")}
		for i := range columns {
			columns[i] = strings.ToLower(columns[i])
		}
		documented = append(documented, columns)
	}
	assert.Equal(t, want, documented)
}

func TestTheManualHasTheTimeThatAnUrgentLookGivesUpstream(t *testing.T) {
	assert.Contains(t, read(t, "../../docs/architecture.md"), fmt.Sprintf("gives upstream %d ms", rules.UrgentTimeout.Milliseconds()))
}
