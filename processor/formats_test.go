package processor_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"post-publication-combiner/model"
	"post-publication-combiner/outputs/search"
	"post-publication-combiner/test/newsroom"
	"post-publication-combiner/test/testbed"
)

// guide is a GOV.UK item that is known by the UUID of document n.
func guide(n, revision int, more string) []byte {
	return fmt.Appendf(nil, `{"content_id":%q,"schema_name":"guide","title":%q,"lastModified":%q%s}`, id(n), title(revision),
		testbed.Stamp(revision), more)
}

func linkTo(n int) string { return fmt.Sprintf(`,"links":{"related":[%q]}`, id(n)) }

func scheduledFor(at time.Time) string {
	return fmt.Sprintf(`,"publish_time":%q`, at.Format(time.RFC3339Nano))
}

func TestADraftIsWithdrawnFromConsumersAndDependants(t *testing.T) {
	bed, r := start(t, nil)
	bed.Annotate(id(1), "Tides")
	bed.Await(bed.Publish(guide(1, 1, "")))
	bed.Await(bed.Publish(guide(2, 1, linkTo(1))))
	r.Idle()
	bed.Exec(`DELETE FROM queue WHERE kind = 'recheck'`)

	withdrawal := bed.Await(bed.Publish(guide(1, 2, `,"publication_state":"draft"`)))
	assert.Equal(t, `[true,"withdrawn"]`, withdrawal.Text("[deleted,trigger.kind]"))
	bed.AwaitLast(id(2), "dependencies.related.0.status", "withheld")
	assert.Equal(t, http.StatusUnprocessableEntity, r.Admin(http.MethodPost, "/"+string(id(1)), "").Status)
	r.Idle()
	assert.Empty(t, explain(r, 1).Get("pending").Array(), "only a new revision can change it")

	bed.Publish(guide(1, 3, ""))
	bed.AwaitLast(id(2), "dependencies.related.0.content.title", title(3))
}

func TestAnEmbargoEndsByItself(t *testing.T) {
	bed, r := start(t, nil)
	end := time.Now().Add(2 * time.Second)
	bed.Publish(guide(1, 1, scheduledFor(end)))
	bed.Saved(guide(2, 1, scheduledFor(end))) // It has no event.
	bed.Publish(guide(3, 1, linkTo(1)))
	bed.Publish(guide(4, 1, linkTo(2)))

	for _, released := range []testbed.Message{
		bed.AwaitLast(id(1), "content.title", title(1)),
		bed.AwaitLast(id(3), "dependencies.related.0.status", "ok"),
		bed.AwaitLast(id(4), "dependencies.related.0.status", "ok"),
	} {
		assert.GreaterOrEqual(t, released.Get("version").Int(), end.UnixMicro())
		assert.Equal(t, newsroom.ContentOrigin, released.Headers.Get(model.HeaderOrigin))
	}
	assert.Equal(t, []string{title(1)}, texts(bed, r, 1, "content.title"))
	assert.Empty(t, texts(bed, r, 2, "content.title"))
}

func TestADependantGetsNoUnpublishedBlock(t *testing.T) {
	bed, _ := start(t, nil)
	bed.Saved(article(1, 1, `"webTitle":"Live"`, `"blocks":{"body":[{"id":"early","published":"false"},{"id":"out"}]}`))
	message := bed.Await(bed.Publish(article(2, 1, fmt.Sprintf(`"dependencies":[{"uuid":%q,"fields":["blocks.body.id"]}]`, id(1)))))
	assert.Equal(t, `["out"]`, message.Text("dependencies.default.0.content.blocks.body.#.id"))
}

func TestAnArticlesPictureIsReadOnlyForAnOutputThatShowsIt(t *testing.T) {
	t.Parallel()
	for outputs, want := range map[string]string{"": "", "search": "missing"} {
		bed := testbed.New(t)
		bed.Start(testbed.Env{"OUTPUTS": outputs}, search.New())
		message := bed.Await(bed.Publish(article(1, 1, fmt.Sprintf(`"mainImage":%q`, id(2)))))
		assert.Equal(t, want, message.Text("dependencies.mainImage.0.status"))
	}
}
