package content_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/app"
	"post-publication-combiner/app/backup"
	"post-publication-combiner/internal/config"
	"post-publication-combiner/outputs/pages"
	"post-publication-combiner/test/testbed"
)

// changeAfterBackup gives each of documents 1 to 7 another fate after the backup that it returns. It returns once 2 to 4 would be due.
func (s site) changeAfterBackup() (backup string) {
	due := time.Now().Add(3 * time.Second)
	soon := publishIn(time.Until(due))
	s.publish(story(1, 1, publishIn(time.Hour)) + story(2, 1, soon) + story(3, 1) + story(3, 2, soon) + story(4, 1, soon) +
		story(5, 1, draft) + story(6, 1, draft))
	backup = string(s.r.Admin(http.MethodPost, "/admin/backup", "").Body)
	s.publish(`{"basePath":"/2","deleted":true}` + story(4, 2, publishIn(time.Hour)) + story(7, 1, draft) + story(6, 2, draft))
	s.delete("3?edition=scheduled")
	s.delete("5")
	if time.Now().After(due) {
		s.T.Skip("the machine was too slow to cancel the schedules in time")
	}
	s.Eventually("the ends to be recorded", func() bool {
		return s.Exec(`UPDATE queue SET kind = kind WHERE kind = 'content-editions' AND (priority >= 0 OR holder <> 0)`) == 0
	})
	time.Sleep(time.Until(due))
	s.r.Idle()
	return backup
}

func (s site) allEditions(count int) (all []string) {
	for n := 1; n <= count; n++ {
		all = append(all, s.editions(string(id(n))))
	}
	return all
}

func (s site) restoreIntoNewDatabase(file string) site {
	require.NoError(s.T, s.r.Stop())
	s.Env["DATA_DIR"], s.Env["DATABASE_URL"] = s.T.TempDir(), testbed.DatabaseOn(s.T, os.Getenv("TEST_POSTGRES"))
	settings := config.Environment(func(name string) string { return s.Env[name] })
	require.NoError(s.T, app.New(nil).WithBackups(settings, true, func(b *backup.Backups) error {
		_, err := b.Restore(s.T.Context(), strings.NewReader(file))
		return err
	}))
	s.r = s.Start(nil)
	return s
}

func TestARestoreLeavesDraftsAndSchedulesAsTheyAre(t *testing.T) {
	s := start(t, nil)
	backup := s.changeAfterBackup()
	s.publish(story(8, 1, publishIn(2*time.Second)))
	require.Equal(t, http.StatusOK, s.r.Admin(http.MethodPost, "/admin/restore", backup).Status)
	s.AwaitLast(id(8), "content.title", testbed.Title(1))
	s.r.Idle()
	assert.Equal(t, []string{"- - 1", "- - -", "1 - -", "- - 2", "- - -", "- 2 -", "- 1 -", "1 - -"}, s.allEditions(8))
	assert.EqualValues(t, 6, s.rows("content_bodies"))
}

func TestABackupOnANewDiskPublishesNoScheduleThatWasCancelled(t *testing.T) {
	s := start(t, nil)
	s = s.restoreIntoNewDatabase(s.changeAfterBackup())
	s.r.Idle()
	assert.Equal(t, []string{"- - 1", "- - -", "1 - -", "- - -", "- - -", "- 1 -", "- - -"}, s.allEditions(7))
	assert.NotContains(t, s.inKafka(), "publishAt")
	assert.EqualValues(t, 3, s.rows("content_bodies"))
}

func TestAScheduleThatWentLiveAfterTheBackupUndoesNoCorrection(t *testing.T) {
	s := start(t, nil)
	s.publish(story(1, 1, publishIn(time.Second)) + `{"basePath":"/undated","title":"A"}` + item(2, "/2", 1))
	backup := string(s.r.Admin(http.MethodPost, "/admin/backup", "").Body)
	s.AwaitLast(id(1), "content.title", testbed.Title(1))
	s.publish(story(1, 2) + `{"basePath":"/later","title":"B"}` + redirect("/2", 2))
	s.r.Idle()
	export := func() string { return string(s.r.Admin(http.MethodGet, "/admin/content?format=jsonl", "").Body) }
	before := export()

	s = s.restoreIntoNewDatabase(backup)
	s.r.Idle()
	assert.Equal(t, before, export())
	s.AwaitLast(id(1), "content.title", testbed.Title(2))
}

// writeAsEarlierRelease stores a document, or with "" its delete, by the columns that 8666825 knows.
func (s site) writeAsEarlierRelease(n int, body string) {
	request, path := fmt.Sprint("earlier-", time.Now().UnixNano()), ""
	if body != "" {
		path = fmt.Sprint("/", n)
		s.Exec(fmt.Sprintf(`INSERT INTO content_bodies (request, ordinal, uuid, body) VALUES ('%s', 0, '%s', '%s')`, request, id(n), body))
	}
	s.Exec(fmt.Sprintf(`INSERT INTO content (uuid, request, ordinal, path, size, modified) VALUES ('%s', '%s', 0, '%s', %d, %d)
		ON CONFLICT (uuid) DO UPDATE SET request = excluded.request, ordinal = 0, path = excluded.path, size = excluded.size,
		modified = excluded.modified`, id(n), request, path, len(body), time.Now().UnixMicro()))
	s.Exec(fmt.Sprintf(`DELETE FROM content_bodies WHERE uuid = '%s' AND request <> '%s'`, id(n), request))
}

func TestRowsOfTheEarlierReleaseAreEditionsToo(t *testing.T) {
	s := start(t, testbed.Env{"OUTPUTS": "pages"})
	const held, embargoed = `"publication_state":"draft"`, `"publish_time":"2099-01-01T00:00:00Z"`
	s.publish(story(4, 1) + story(4, 2, draft) + story(5, 1) + story(5, 2, publishIn(time.Hour)))
	for n, body := range []string{
		item(0, "/0", 1), item(1, "/1", 1, held), item(2, "/2", 1, embargoed), item(3, "/3", 1, held), story(4, 3), "",
	} {
		s.writeAsEarlierRelease(n, body)
	}
	want := []string{"- 1 -", "- - 1", "- 1 -", "3 2 -", "- - -"}
	assert.Equal(t, want, s.allEditions(5))
	etag := s.call(http.MethodGet, "1", "").Header.Get("ETag")

	require.NoError(t, s.r.Stop())
	s.r = s.Start(testbed.Env{"OUTPUTS": "pages"}, pages.New())
	s.Eventually("the sweep", func() bool { return s.Exec(`UPDATE content SET size = size WHERE described <> request`) == 0 })
	assert.Equal(t, want, s.allEditions(5))
	assert.EqualValues(t, 6, s.rows("content_bodies"), "a delete by the earlier release erases the schedule too")
	assert.Equal(t, `["/2"]`, s.r.Admin(http.MethodGet, "/admin/content?edition=scheduled", "").Text("documents.#.path"))
	assert.Equal(t, http.StatusOK, s.r.Admin(http.MethodGet, "/preview/pages/1", "").Status)

	t.Log("A write moves the held edition out of the live one's place")
	assert.Equal(t, http.StatusOK, s.post(item(1, "/1", 2), "If-Match", etag).Status)
	s.publish(item(2, "/2", 2, strings.Replace(embargoed, "2099", "2098", 1)))
	s.delete("3?edition=draft")
	s.r.Idle()
	assert.Equal(t, []string{"2 1 -", "- - 2", "- - -"}, s.allEditions(3))
	assert.Zero(t, s.Exec(`UPDATE content SET size = size WHERE size > 0 AND state <> 'published'`))
	assert.EqualValues(t, 3, s.Exec(`UPDATE content_bodies SET ordinal = ordinal WHERE uuid LIKE 'waiting:%'`))
}
