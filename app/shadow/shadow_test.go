package shadow_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kadm"

	"post-publication-combiner/app"
	"post-publication-combiner/model"
	"post-publication-combiner/test/newsroom"
	"post-publication-combiner/test/testbed"
)

func TestMain(m *testing.M) { testbed.RunMostlyIdle(m) }

// runShadow runs the command over the last ten minutes, with the bed's settings, and returns what it has printed.
func runShadow(b *testbed.Bed, flags ...string) (string, error) {
	service := app.New(nil)
	args := append([]string{"combiner", "shadow", "--since", "10m"}, flags...)
	for _, setting := range service.Settings() {
		if value := b.Env[setting.Env]; value != "" {
			args = append(args, "--"+setting.Flag+"="+value)
		}
	}
	var out strings.Builder
	command := service.Command()
	command.Writer, command.ErrWriter = &out, b.T.Output()
	err := command.Run(b.T.Context(), args)
	return out.String(), err
}

// sendAsOriginal writes the message that the original service would for an event with this content.
func sendAsOriginal(b *testbed.Bed, transactionID string, content []byte) {
	id := model.UUID(gjson.GetBytes(content, "uuid").String())
	var contentURI string
	for _, record := range b.AllRecords(b.ContentTopic) {
		if event := b.Parse(record); event.Text("payload.uuid") == string(id) {
			contentURI = event.Text("contentUri")
		}
	}
	body := fmt.Sprintf(`{"uuid":%q,"content":%s,"internalContent":%s,"metadata":null,"contentUri":%q,"lastModified":%q,"deleted":false}`,
		id, content, b.Internal.Get(id), contentURI, testbed.Stamp(1))
	b.Send(newsroom.Event{Topic: b.CombinedTopic, Value: []byte("FTMSG/1.0\r\nX-Request-Id: " + transactionID + "\r\n\r\n" + body)})
}

// commitAsOriginal commits the end of each partition of a topic that has records, as a consumer that is up to date has.
func commitAsOriginal(b *testbed.Bed, topic string) {
	ends, err := b.Admin.ListEndOffsets(b.T.Context(), topic)
	require.NoError(b.T, err)
	offsets := ends.Offsets()
	offsets.DeleteFunc(func(offset kadm.Offset) bool { return offset.At == 0 })
	require.NoError(b.T, b.Admin.CommitAllOffsets(b.T.Context(), b.Group, offsets))
}

func TestARunPassesWhereBothAgreeAndLeavesNoTrace(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	sendAsOriginal(b, b.Publish(testbed.Article(1, 1)), testbed.Article(1, 1))
	b.Publish(testbed.Article(2, 1, `"type":"Ledger"`))
	b.Send(b.SaveAnnotations(testbed.ID(3), testbed.Annotations("Orphaned")))

	summary, err := runShadow(b)
	require.NoError(t, err, summary)
	assert.Contains(t, summary, "1 messages are the same, and 1 events are skipped by both.")
	assert.Contains(t, summary, "which the original skips (explained)")

	files, err := os.ReadDir(b.Env["DATA_DIR"])
	require.NoError(t, err)
	assert.Empty(t, files)
	assert.Len(t, b.AllRecords(b.CombinedTopic), 1)
	topics, err := b.Admin.ListTopics(t.Context())
	require.NoError(t, err)
	assert.False(t, topics.Has(b.WorkTopic()))
	groups, err := b.Admin.ListGroups(t.Context())
	require.NoError(t, err)
	assert.NotContains(t, groups.Groups(), b.Group)
}

func TestARunFailsOnAChangedMessageAndOnAMessageThatOnlyTheOriginalSends(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	b.UsePolicy()
	changed := b.Publish(testbed.Article(1, 1))
	sendAsOriginal(b, changed, testbed.Article(1, 1, `"title":"Another"`))
	restricted := testbed.Article(2, 1, testbed.Restricted)
	sendAsOriginal(b, b.Publish(restricted), restricted)

	report, err := runShadow(b, "--json")
	require.ErrorContains(t, err, "2 findings are unexplained")
	assert.Equal(t, changed, gjson.Get(report, "different.0.requestId").String())
	assert.JSONEq(t, `[{"op":"replace","path":"/content/title","value":"Edition 1"}]`, gjson.Get(report, "different.0.patch").Raw)
	assert.Contains(t, gjson.Get(report, "onlyOriginal.0.verdict").String(), "legal hold")
}

func TestARunWarnsUntilTheGroupHasAnOffsetWhereverThereAreEvents(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	summary, err := runShadow(b)
	require.NoError(t, err, "a warning does not fail the run")
	assert.Contains(t, summary, `Warning: The consumer group "`+b.Group+`" has no committed offsets, so the service would replay`)

	b.Publish(testbed.Article(1, 1, `"type":"Ledger"`))
	b.Send(b.SaveAnnotations(testbed.ID(2), testbed.Annotations("Orphaned")))
	commitAsOriginal(b, b.ContentTopic)
	report, err := runShadow(b, "--json")
	require.NoError(t, err)
	warnings := gjson.Get(report, "warnings").Array()
	require.Len(t, warnings, 1)
	assert.Regexp(t, `no committed offsets on partitions \[\d\] of `+b.AnnotationsTopic, warnings[0].Str)

	commitAsOriginal(b, b.AnnotationsTopic)
	summary, err = runShadow(b)
	require.NoError(t, err)
	assert.NotContains(t, summary, "Warning")
}
