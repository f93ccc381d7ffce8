package snapshots_test

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/outputs/snapshots"
	"post-publication-combiner/test/testbed"
)

func TestASnapshotHoldsTheDraftUnlessItsMessageIsOld(t *testing.T) {
	d := newDesk(t)
	d.open(testbed.Env{"DRAFT_CONTENT_URL": d.DraftURL()})
	for n := range 3 {
		d.Drafts.Put(testbed.ID(n), []byte(`{"title":"Draft"}`))
	}
	d.Drafts.SetFault(testbed.Failing(http.StatusInternalServerError, testbed.ID(2)))
	d.Idle()
	d.Inject(d.CombinedTopic, message(t, 0, 1, time.Now(), model.TriggerContent),
		message(t, 1, 1, time.Now().Add(-61*time.Second), model.TriggerContent), message(t, 2, 1, time.Now(), model.TriggerContent))
	d.Idle()
	for n, want := range []string{"Draft", "", ""} {
		assert.Equal(t, []string{want}, d.column(n, "info.summary.preview.title"))
	}
	assert.Contains(t, d.read("/admin/documents/"+string(testbed.ID(2))).Text("outputs.0.problem"), "lacks the draft")
}

// editor is an editing system that lists the drafts that have changed since a time.
type editor struct {
	*desk
	mu      sync.Mutex
	changed map[model.UUID]int64
	asked   []int64
	answer  string
}

func newEditor(t *testing.T, interval string) *editor {
	e := &editor{desk: newDesk(t), changed: map[model.UUID]int64{}}
	e.Env["DRAFT_CONTENT_URL"], e.Env["DRAFT_CHANGES_URL"], e.Env["SNAPSHOT_INTERVAL"] = e.DraftURL(), e.Drafts.URL+"/changes?desk=all",
		interval
	e.Drafts.Mux.HandleFunc("GET /changes", func(w http.ResponseWriter, r *http.Request) {
		e.mu.Lock()
		defer e.mu.Unlock()
		since, err := strconv.ParseInt(r.FormValue("since"), 10, 64)
		assert.NoError(t, err)
		assert.Equal(t, "all", r.FormValue("desk"))
		entries := []string{`{"data":{"id":7}}`, "null"}
		for id, at := range e.changed {
			if at >= since {
				entries = append(entries, fmt.Sprintf(`{"data":{"id":%q}}`, strings.ToUpper(string(id))))
			}
		}
		if e.asked = append(e.asked, since); e.answer != "" {
			fmt.Fprint(w, e.answer)
		} else {
			fmt.Fprintf(w, `{"data":[%s]}`, strings.Join(entries, ","))
		}
	})
	return e
}

func (e *editor) edit(n int, title string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.Drafts.Put(testbed.ID(n), fmt.Appendf(nil, `{"title":%q}`, title))
	e.changed[testbed.ID(n)] = time.Now().UnixMilli()
}

// answerWith replaces the list from now on, unless text is "", and waits for so many requests. It returns their times.
func (e *editor) answerWith(text string, requests int) (asked []int64) {
	e.mu.Lock()
	e.answer, e.asked = text, nil
	e.mu.Unlock()
	e.Eventually("the list to be asked for", func() bool {
		e.mu.Lock()
		defer e.mu.Unlock()
		asked = slices.Clone(e.asked)
		return len(asked) >= requests
	})
	return asked
}

func (e *editor) awaitDrafts(n int, titles ...string) {
	e.T.Helper()
	e.Eventually(fmt.Sprint("the drafts ", titles), func() bool { return slices.Equal(titles, e.column(n, "info.summary.preview.title")) })
}

func TestEachChangedDraftIsSnapshottedOnceThoughWindowsOverlap(t *testing.T) {
	e := newEditor(t, "100ms")
	e.open(nil).Publish(testbed.Article(1, 1))
	e.awaitDrafts(1, "")
	e.edit(1, "Draft A")
	e.edit(2, "Unpublished")
	e.awaitDrafts(1, "Draft A", "")
	e.awaitDrafts(2, "Unpublished")
	asked := e.answerWith("", 3)
	assert.Less(t, asked[2], time.Now().Add(-time.Minute).UnixMilli(), "the windows overlap")
	assert.Less(t, asked[0], asked[2], "the cursor moves")
	assert.Equal(t, []string{"Scheduled snapshot", "Published"}, e.reasons(1))
	assert.Equal(t, "Edition 1", e.newest(1).Text("live.content.title"))
	assert.Equal(t, "null", e.newest(2).Get("live").Raw)

	e.edit(1, "Draft B")
	e.awaitDrafts(1, "Draft B", "Draft A", "")
	e.edit(1, "Draft A")
	e.awaitDrafts(1, "Draft A", "Draft B", "Draft A", "")
}

func TestTheCursorStaysThroughFailuresAndRestarts(t *testing.T) {
	e := newEditor(t, "100ms")
	e.open(nil)
	e.answerWith("", 1)
	cursor := e.answerWith(`{"data":[`, 2)[1]
	assert.Equal(t, []int64{cursor, cursor}, e.answerWith(`{"message":"down"}`, 2)[:2])
	require.NoError(t, e.Stop())
	e.edit(1, "Written meanwhile")
	e.open(nil)
	assert.Equal(t, cursor, e.answerWith("", 1)[0])
	e.awaitDrafts(1, "Written meanwhile")
}

func TestADraftThatFailsIsFetchedLaterAndHoldsUpNoOther(t *testing.T) {
	e := newEditor(t, "1h")
	e.edit(1, "Failing")
	e.edit(2, "Fine")
	e.Drafts.SetFault(testbed.Failing(http.StatusInternalServerError, testbed.ID(1)))
	e.open(nil)
	e.awaitDrafts(2, "Fine")
	e.Eventually("the failure", func() bool { return strings.Contains(e.Log(), "its changed draft cannot be fetched") })
	require.NoError(t, e.Stop())
	e.Drafts.SetFault(nil)
	e.open(nil)
	e.awaitDrafts(1, "Failing")
}

func TestOneReplicaAsksForTheChanges(t *testing.T) {
	e := newEditor(t, "1h")
	e.NeedPostgres()
	e.edit(1, "Draft")
	e.Launch(nil, snapshots.New())
	e.open(nil)
	e.awaitDrafts(1, "Draft")
	e.Idle()
	e.mu.Lock()
	defer e.mu.Unlock()
	assert.Len(t, e.asked, 1)
}

func TestADraftThatIsListedByItsComposerCodeJoinsItsStory(t *testing.T) {
	const published, unpublished, keptByUUID = "65f0aa11bb22cc33dd44ee51", "65f0aa11bb22cc33dd44ee52", "65f0aa11bb22cc33dd44ee53"
	e := newEditor(t, "100ms")
	e.open(nil)
	for n, code := range map[int]string{1: published, 3: keptByUUID} {
		e.Publish(testbed.Article(n, 1, `"fields":{"internalComposerCode":"`+code+`"}`))
		e.awaitDrafts(n, "")
	}
	e.Drafts.Put(published, testbed.Article(1, 2, `"title":"By its code"`))
	e.Drafts.Put(unpublished, []byte(`{"id":"`+unpublished+`","title":"Never published"}`))
	e.Drafts.Put(testbed.ID(3), []byte(`{"title":"By its UUID"}`))
	const entry = `{"data":{"id":%q}}`
	e.answerWith(fmt.Sprintf(`{"data":[`+strings.Repeat(entry+",", 3)+entry+`]}`, published, "../x", unpublished, keptByUUID), 1)
	e.awaitDrafts(1, "By its code", "")
	e.awaitDrafts(3, "By its UUID", "")
	titles := func() string {
		return e.read("/admin/snapshots/" + unpublished).Text("snapshots.#.info.summary.preview.title")
	}
	e.Eventually("the unpublished draft", func() bool { return titles() == `["Never published"]` })

	document, err := model.ParseDocument([]byte(`{"id":"news/a","webTitle":"A","fields":{"internalComposerCode":"` + unpublished + `"}}`))
	require.NoError(t, err)
	id, err := story.Identify(document)
	require.NoError(t, err)
	assert.Equal(t, titles(), e.read("/admin/snapshots/"+string(id)).Text("snapshots.#.info.summary.preview.title"),
		"it has the UUID that it will be published under")
}
