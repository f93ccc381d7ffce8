package snapshots_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/recipes"
	"post-publication-combiner/outputs/snapshots"
	"post-publication-combiner/test/testbed"
)

func TestEveryChangeMakesASnapshotWithItsReason(t *testing.T) {
	d := newDesk(t).open(nil)
	id := testbed.ID(1)
	for _, step := range []func(){
		func() { d.Publish(testbed.Article(2, 1)) },
		func() { d.Publish(testbed.Article(1, 1, fmt.Sprintf(`"dependencies":[%q]`, testbed.ID(2)))) },
		func() { d.Annotate(id, "Markets") },
		func() { d.Publish(testbed.Article(2, 2)) },
		func() { d.ask(http.MethodPost, "/"+string(id), "") },
		func() { d.ask(http.MethodPut, "/admin/takedowns/"+string(id), "") },
		func() { d.ask(http.MethodDelete, "/admin/takedowns/"+string(id), "") },
		func() { d.Delete(id, 2) },
	} {
		step()
		d.Idle()
	}
	assert.Equal(t, []string{"Deleted", "Republished", "Withdrawn", "Dependency changed", "Annotations changed", "Published"}, d.reasons(1))
	assert.Contains(t, d.read("/admin/documents/"+string(id)).Text("outputs.0.state"), "6 snapshots, the newest of ")
}

func TestTheFilesHoldTheMessageAndItsSummary(t *testing.T) {
	d := newDesk(t).open(nil)
	m := message(t, 1, 1, march(), model.TriggerContent, `"views":12345678901234567890.10`)
	d.Inject(d.CombinedTopic, m)
	d.Idle()
	const at = "2026-03-01T09:00:01.000Z"
	require.Equal(t, []string{at + ".info.json", at + ".json"}, d.bucket.Names(folder(1)))
	_, body, _ := strings.Cut(string(m.Append(nil, nil)), "\r\n\r\n")
	assert.Equal(t, `{"live":`+body+`,"preview":null}`, string(d.bucket.Read(folder(1)+at+".json")))
	assert.Equal(t, d.bucket.Read(folder(1)+at+".json"), d.newest(1).Body)
	info := fmt.Sprintf(
		`{"metadata":{"reason":"Published"},"summary":{"live":{"deleted":false,"lastModified":%q,"content":{"title":"Edition 1",`+
			`"type":"Article"}}}}`, testbed.Stamp(1))
	assert.JSONEq(t, info, string(d.bucket.Read(folder(1)+at+".info.json")))
	assert.JSONEq(t, `{"snapshots":[{"timestamp":"`+at+`","info":`+info+`}],"next":null}`, string(d.read(route(1)).Body))
}

func TestOnlyAChangeOfStateCountsAndTwoInAMillisecondAreKept(t *testing.T) {
	d := newDesk(t).open(nil)
	at := func(microseconds time.Duration) time.Time { return march().Add(microseconds * time.Microsecond) }
	same := message(t, 1, 1, at(2), model.TriggerReindex, `"n":{ "b":"\u00e9", "a":9007199254740992 }`)
	same.ContentURI = "http://publisher.example/other"
	messages := []*model.Combination{
		message(t, 1, 1, at(1), model.TriggerContent, `"n":{"a":9007199254740992,"b":"é"}`), same,
		message(t, 1, 1, at(3), model.TriggerRecheck, `"n":{"a":9007199254740993,"b":"é"}`),
		message(t, 1, 1, at(4), model.TriggerContent, `"n":{"a":9007199254740992,"b":"é"}`),
	}
	d.Inject(d.CombinedTopic, append(messages, messages...)...)
	d.Idle()
	assert.Equal(t, []string{"Published", "Republished", "Published"}, d.reasons(1))
	assert.Equal(t, []string{"2026-03-01T09:00:01.002Z", "2026-03-01T09:00:01.001Z", "2026-03-01T09:00:01.000Z"}, d.column(1, "timestamp"))
}

func TestTheSummaryIsConfigurableAndBounded(t *testing.T) {
	d := newDesk(t).open(testbed.Env{"SNAPSHOT_SUMMARY_FIELDS": " live.content.title , live.content.body,preview.title"})
	d.Inject(d.CombinedTopic, message(t, 1, 1, march(), model.TriggerContent, `"body":"short"`),
		message(t, 1, 2, time.Now(), model.TriggerContent, `"body":"`+strings.Repeat("long", 20_000)+`"`))
	d.Idle()
	assert.Equal(t, []string{`{"live":{"content":{"title":"Edition 2"}}}`, `{"live":{"content":{"title":"Edition 1","body":"short"}}}`},
		d.column(1, "info.summary"))
}

func TestTheSummaryHasTheTitleOfAnyFormat(t *testing.T) {
	d := newDesk(t).open(nil)
	m := message(t, 1, 1, march(), model.TriggerContent, `"webTitle":"Regatta"`)
	m.Content, _ = model.ParseDocument(m.Content.Without("title").Append(nil))
	d.Inject(d.CombinedTopic, m)
	d.Idle()
	assert.Equal(t, []string{"Regatta"}, d.column(1, "info.summary.live.content.title"))
	assert.False(t, d.newest(1).Get("live.content.title").Exists())
}

func TestBadSettingsStopTheStart(t *testing.T) {
	d := newDesk(t)
	for setting, value := range map[string]string{
		"SNAPSHOT_SUMMARY_FIELDS": "content.title", "SNAPSHOT_RETENTION": "0", "SNAPSHOT_INTERVAL": "often",
		"DRAFT_CHANGES_URL": d.Drafts.URL + "/changes",
	} {
		require.ErrorContains(t, d.Launch(testbed.Env{setting: value}, snapshots.New()).Exit(), setting)
	}
}

func TestAnUnreachableBucketLosesNoSnapshot(t *testing.T) {
	d := newDesk(t).open(nil)
	d.Inject(d.CombinedTopic, history(t, 1, 1)...)
	d.Idle()
	d.bucket.Break()
	d.Inject(d.CombinedTopic, history(t, 1, 3)...)
	d.Eventually("the list to go on", func() bool { return len(d.reasons(1)) == 3 })
	assert.Equal(t, "Edition 3", d.newest(1).Text("live.content.title"))
	assert.Equal(t, http.StatusServiceUnavailable, d.read(route(1)+"/2026-03-01T09:00:01.000Z").Status)
	require.NoError(t, d.Stop())
	d.bucket.Mend()
	d.open(nil).Idle()
	assert.Len(t, d.bucket.Names(folder(1)), 6)
}

func TestErasingRemovesEveryFileOfOneDocumentForGood(t *testing.T) {
	d := newDesk(t).open(nil)
	d.Inject(d.CombinedTopic, append(history(t, 1, 5), history(t, 2, 1)...)...)
	d.Idle()
	require.NoError(t, os.WriteFile(filepath.Join(d.bucket.Path, folder(1), "2020-01-01T00:00:00.000Z.json"), []byte("{}"), 0o600))
	assert.Equal(t, http.StatusForbidden, d.Do(http.MethodDelete, route(1), "", "X-Api-Key", testbed.ReadKey).Status)
	d.erase(1)
	assert.Empty(t, d.bucket.Names(folder(1)))
	assert.Len(t, d.bucket.Names(folder(2)), 2)

	d.Inject(d.ForcedTopic, append(history(t, 1, 5), message(t, 1, 5, time.Now(), model.TriggerReindex))...)
	d.Idle()
	assert.Equal(t, "[]", d.read(route(1)).Get("snapshots").Raw)
}

func TestErasingGoesOnWhereAnotherReplicaDeletesItsBatchFirst(t *testing.T) {
	d := newDesk(t)
	d.NeedPostgres()
	d.open(nil).Inject(d.CombinedTopic, history(t, 1, 3)...)
	d.Idle()
	other, err := pgx.Connect(t.Context(), d.Env["DATABASE_URL"])
	require.NoError(t, err)
	defer other.Close(t.Context())
	_, err = other.Exec(t.Context(), `BEGIN; DELETE FROM snapshots WHERE superseded`)
	require.NoError(t, err)

	erased := make(chan struct{})
	go func() {
		defer close(erased)
		d.ask(http.MethodDelete, route(1), "")
	}()
	d.Eventually("the erasure to wait for those rows", func() bool {
		return d.Exec(`SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`) > 0
	})
	_, err = other.Exec(t.Context(), `COMMIT`)
	require.NoError(t, err)
	<-erased
	assert.Empty(t, d.reasons(1))
}

func TestRetentionDeletesOldSnapshotsButNeverTheNewest(t *testing.T) {
	d := newDesk(t).open(nil)
	d.Inject(d.CombinedTopic, append(history(t, 1, 3), history(t, 2, 2)...)...)
	d.Inject(d.CombinedTopic, message(t, 2, 3, time.Now().Add(-time.Hour), model.TriggerContent),
		message(t, 2, 4, time.Now(), model.TriggerContent))
	d.Idle()
	require.Len(t, d.reasons(1), 3)
	require.NoError(t, d.Stop())

	d.open(testbed.Env{"SNAPSHOT_RETENTION": "1d"})
	d.Eventually("the old files to go", func() bool { return len(d.bucket.Names(folder(1))) == 2 && len(d.bucket.Names(folder(2))) == 4 })
	assert.Equal(t, []string{"Edition 3"}, d.column(1, "info.summary.live.content.title"))
	assert.Equal(t, []string{"Edition 4", "Edition 3"}, d.column(2, "info.summary.live.content.title"))
}

func TestOnS3ThePublicBucketGetsTheFeedAndNothingElse(t *testing.T) {
	d := newDesk(t)
	public, private, _ := testbed.S3(t)
	d.Replica = d.Start(testbed.Env{"OUTPUTS": "recipes,snapshots", "PUBLIC_BUCKET_URL": public, "BUCKET_URL": private,
		"DRAFT_CONTENT_URL": d.DraftURL()},
		recipes.New(), snapshots.New())
	contents := func(address string) (all string) {
		files, err := (&bucket.Setting{URL: address}).Open(t.Context(), "")
		require.NoError(t, err)
		keys, err := files.Keys(t.Context(), "")
		require.NoError(t, err)
		for _, key := range keys {
			body, _, err := files.Read(t.Context(), key, 1<<20)
			require.NoError(t, err)
			all += key + " " + string(body) + "\n"
		}
		return all
	}
	d.Idle()
	d.Drafts.Put(testbed.ID(1), []byte(`{"title":"secret draft"}`))
	d.Internal.Put(testbed.ID(1), []byte(`{"note":"secret note"}`))
	d.Publish(testbed.Article(1, 1, `"recipes":[{"id":"soup"}]`))
	d.Idle()
	assert.Regexp(t, `^(recipes/.*\n)+$`, contents(public))
	assert.NotContains(t, contents(public), "secret")
	assert.Regexp(t, folder(1)+`[^ ]*Z\.json .*secret note.*secret draft`, contents(private))
	assert.Equal(t, "secret draft", d.newest(1).Text("preview.title"))

	d.erase(1)
	assert.NotContains(t, contents(private), "snapshots/")
}
