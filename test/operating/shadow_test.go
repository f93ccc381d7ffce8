package operating

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"post-publication-combiner/model"
	"post-publication-combiner/test/newsroom"
	"post-publication-combiner/test/testbed"
)

// original writes the message that the original service would for an event with this content.
func (d *desk) original(transactionID string, content []byte) {
	id := model.UUID(gjson.GetBytes(content, "uuid").String())
	var contentURI string
	for _, record := range d.AllRecords(d.ContentTopic) {
		if event := d.Parse(record); event.Text("payload.uuid") == string(id) {
			contentURI = event.Text("contentUri")
		}
	}
	body := fmt.Sprintf(`{"uuid":%q,"content":%s,"internalContent":%s,"metadata":null,"contentUri":%q,"lastModified":%q,"deleted":false}`,
		id, content, d.Internal.Get(id), contentURI, testbed.Stamp(1))
	d.Send(newsroom.Event{Topic: d.CombinedTopic, Value: []byte("FTMSG/1.0\r\nX-Request-Id: " + transactionID + "\r\n\r\n" + body)})
}

func TestAShadowRunPassesWhereBothAgreeAndLeavesNoTrace(t *testing.T) {
	d := newDesk(t)
	d.original(d.Publish(story(1, 1)), story(1, 1))
	d.Publish(story(2, 1, `"type":"Ledger"`))
	d.Send(d.SaveAnnotations(testbed.ID(3), testbed.Annotations("Orphaned")))

	summary, err := d.Run(binary, nil, "shadow", "--since", "10m")
	require.NoError(t, err, summary)
	assert.Contains(t, summary, "1 messages are the same, and 1 events are skipped by both.")
	assert.Contains(t, summary, "which the original skips (explained)")

	files, err := os.ReadDir(d.Env["DATA_DIR"])
	require.NoError(t, err)
	assert.Empty(t, files)
	assert.Len(t, d.AllRecords(d.CombinedTopic), 1)
	topics, err := d.Admin.ListTopics(t.Context())
	require.NoError(t, err)
	assert.False(t, topics.Has(d.WorkTopic()))
	groups, err := d.Admin.ListGroups(t.Context())
	require.NoError(t, err)
	assert.NotContains(t, groups.Groups(), d.Group)
}

func TestAShadowRunFailsOnEachKindOfDifference(t *testing.T) {
	d := newDesk(t)
	d.UsePolicy()
	changed := d.Publish(story(1, 1))
	d.original(changed, story(1, 1, `"title":"Another"`))
	d.original(d.Publish(story(2, 1, testbed.Restricted)), story(2, 1, testbed.Restricted))
	d.Publish(story(3, 1))

	report, err := d.Run(binary, nil, "shadow", "--since", "10m", "--json")
	require.ErrorContains(t, err, "3 findings are unexplained")
	assert.Equal(t, changed, gjson.Get(report, "different.0.requestId").String())
	assert.JSONEq(t, `[{"op":"replace","path":"/content/title","value":"Edition 1"}]`, gjson.Get(report, "different.0.patch").Raw)
	assert.Contains(t, gjson.Get(report, "onlyOriginal.0.verdict").String(), "legal hold")
	assert.Equal(t, name(3), gjson.Get(report, "onlyOurs.0.uuid").String())
}
