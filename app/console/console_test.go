package console_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/outputs/snapshots"
	"post-publication-combiner/test/newsroom"
	"post-publication-combiner/test/testbed"
)

// markup would run, or at least show as an element, if any page took it for HTML.
const markup = `<img id="injected" src=x onerror=alert(1)>`

// The documents of a troubled newsroom.
const (
	consoleArticle = iota + 1
	consoleOrganisation
	consoleMissing
	consoleBroken
	consoleRetracted
	consoleDependants
)

type troubled struct {
	*testbed.Bed
	replica *testbed.Replica
	// transaction is that of the article's last event.
	transaction string
}

// newTroubled has something for every page: dependencies, a parked event, a dead letter and a takedown.
func newTroubled(t *testing.T) *troubled {
	t.Helper()
	b := testbed.New(t)
	n := &troubled{Bed: b, replica: b.Start(nil)}
	b.Await(b.Publish(testbed.Article(consoleOrganisation, 1, `"title":"Harbour Authority"`)))
	n.transaction = b.Publish(testbed.Article(consoleArticle, 1,
		fmt.Sprintf(`"title":%q,"basePath":"/news/tides","dependencies":{"organisations":[%q],%q:[%q]}`,
			"Tides "+markup, testbed.ID(consoleOrganisation), markup, testbed.ID(consoleMissing))))
	b.Await(n.transaction)
	for i := range 10 {
		b.Publish(testbed.Article(consoleDependants+i, 1, fmt.Sprintf(`"basePath":"/news/tides/%d","dependencies":[%q]`, i,
			testbed.ID(consoleArticle))))
	}
	b.Await(b.Publish(testbed.Article(consoleRetracted, 1, `"basePath":"/news/retracted"`)))
	require.Equal(t, http.StatusNoContent, n.replica.Admin(http.MethodPut, "/admin/takedowns/news/retracted", "").Status)
	b.Send(newsroom.Event{Topic: b.ContentTopic, Value: []byte(markup + "\xff")})
	n.replica.Idle()

	b.Internal.SetFault(func(id model.UUID, w http.ResponseWriter, _ *http.Request) bool {
		if id == testbed.ID(consoleBroken) {
			http.Error(w, markup, http.StatusInternalServerError)
		}
		return id == testbed.ID(consoleBroken)
	})
	b.Publish(testbed.Article(consoleBroken, 1))
	b.Eventually("the event to be parked", func() bool {
		return n.replica.Admin(http.MethodGet, "/admin/pending", "").Get("parked.0").Exists()
	})
	return n
}

func documentPath(n int) string { return "/console/documents/" + string(testbed.ID(n)) }

func consolePages() map[string]string {
	return map[string]string{
		"overview": "/console", "failures": "/console/failures", "reindex": "/console/reindex", "takedowns": "/console/takedowns",
		"audit":    "/console/audit",
		"document": documentPath(consoleArticle), "parked": documentPath(consoleBroken), "retracted": documentPath(consoleRetracted),
		"unknown": documentPath(consoleMissing), "nothing-found": "/console/find?q=" + url.QueryEscape(markup),
		"error": "/console/documents/" + url.PathEscape(markup),
	}
}

// operator is someone at a browser who has given a key.
type operator struct {
	t       *testing.T
	browser context.Context //nolint:containedctx // It is how chromedp names a tab.
	base    string
}

func newOperator(t *testing.T, replica *testbed.Replica) *operator {
	return &operator{t, testbed.Browser(t), strings.Replace(replica.URL, "//", "//operator:"+testbed.Key+"@", 1)}
}

func (o *operator) do(actions ...chromedp.Action[chromedp.Void]) {
	o.t.Helper()
	require.NoError(o.t, chromedp.Do(o.browser, actions...))
}

func (o *operator) open(path string) {
	o.t.Helper()
	o.do(chromedp.Navigate(o.base + path))
}

// press finds and clicks in one step, since a live page may be replaced between two.
func (o *operator) press(selector string) {
	o.t.Helper()
	o.await(fmt.Sprintf(`(e => e?.checkVisibility() && (e.click(), true))(document.querySelector(%q))`, selector))
}

func (o *operator) sees(selector, text string) {
	o.t.Helper()
	o.await(fmt.Sprintf(`document.querySelector(%q)?.innerText.includes(%q)`, selector, text))
}

func (o *operator) await(condition string) {
	o.t.Helper()
	testbed.Eventually(o.t, condition, func() bool { return o.holds(condition) })
}

// holds is false while one page gives way to the next.
func (o *operator) holds(condition string) bool {
	holds, err := chromedp.Run(o.browser, chromedp.Evaluate[bool]("!!("+condition+")"))
	return err == nil && holds
}

// inspect checks the open page at two widths. With CONSOLE_SCREENSHOTS set, it saves both in that folder.
func (o *operator) inspect(name string) {
	o.t.Helper()
	for _, width := range []int64{360, 1280} {
		o.do(chromedp.EmulateViewport(width, 720))
		assert.True(o.t, o.holds(`getComputedStyle(document.body).margin == "0px"`), "%s has its style sheet", name)
		assert.True(o.t, o.holds(`!document.getElementById("injected")`), "%s shows users' text as text", name)
		assert.True(o.t, o.holds(`document.documentElement.scrollWidth <= document.documentElement.clientWidth`), "%s fits in %d pixels",
			name, width)
		if folder := os.Getenv("CONSOLE_SCREENSHOTS"); folder != "" {
			png, err := chromedp.Run(o.browser, chromedp.FullScreenshot(100))
			require.NoError(o.t, err)
			require.NoError(o.t, os.WriteFile(filepath.Join(folder, fmt.Sprintf("%s-%d.png", name, width)), png, 0o600))
		}
	}
}

func TestAnOperatorFindsAndMendsFailuresInTheConsole(t *testing.T) {
	t.Parallel()
	n := newTroubled(t)
	o := newOperator(t, n.replica)
	for name, path := range consolePages() {
		o.open(path)
		o.inspect(name)
	}

	o.open("/console")
	o.sees("#problems", "1 piece of work is failing")
	o.do(chromedp.SendKeys(chromedp.CSS(`input[name=q]`), "https://www.example.com/news/tides\n"))
	o.sees("h1", "Tides "+markup)
	o.sees("#history", n.transaction)
	o.sees("#message", `"basePath": "/news/tides"`)
	o.sees(".uses", "Harbour Authority")
	o.sees(".uses", "missing")
	o.sees(".used-by", "and 2 more")

	o.press("#take-down summary")
	o.press("#take-down .danger")
	o.sees("#state", "taken down")
	o.sees("#message", "A delete")
	o.open("/console/takedowns")
	o.press(".confirm summary")
	o.press(".confirm button")
	n.AwaitLast(testbed.ID(consoleArticle), "content.basePath", "/news/tides")

	o.open("/console/failures")
	o.press("#dead-letters button")
	o.sees("main", "still cannot be used")
	o.open("/console/failures")
	o.press("#parked li button")
	o.sees("[role=status]", "being tried again")
	n.Internal.SetFault(nil)
	n.replica.Admin(http.MethodPost, "/admin/pending/retry", "")
	o.sees("#parked", "No single document is failing")

	o.open("/console/reindex")
	o.do(chromedp.SendKeys(chromedp.CSS("textarea"), " /news/tides \n\nnews/tides/3"))
	o.press("#some button")
	o.sees("#live", "Of 2: 2 sent")
	assert.Len(t, n.Messages(n.ForcedTopic, testbed.ID(consoleDependants+3)), 1)

	n.Saved(testbed.Article(consoleDependants, 2, `"title":"Low water"`))
	o.open("/console/audit")
	o.press("#start button")
	o.sees("#live", "The last dry run")
	o.sees("#findings", "its last message differs")
	o.inspect("dry-run")

	o.open("/console")
	o.sees("h1", "All is well")
	o.inspect("well")
	require.NoError(t, n.replica.Stop())
	o.await(`!document.getElementById("stale").hidden`)
}

func TestTheConsoleOffersAReadOnlyKeyNoChanges(t *testing.T) {
	t.Parallel()
	n := newTroubled(t)
	reader := "Basic " + base64.StdEncoding.EncodeToString([]byte("anyone:"+testbed.ReadKey))
	for name, path := range consolePages() {
		assert.Equal(t, http.StatusUnauthorized, n.replica.Get(path).Status, name)
		page := string(n.replica.Get(path, "Authorization", reader).Body)
		assert.Contains(t, page, "(read-only)", name)
		for _, unwanted := range []string{"<button", "/console/actions/", markup, "\xff"} {
			assert.NotContains(t, page, unwanted, name)
		}
	}
	assert.Equal(t, http.StatusForbidden, n.replica.Do(http.MethodPost, "/console/actions/pause", "", "Authorization", reader).Status)
	assert.Equal(t, http.StatusForbidden, n.replica.Admin(http.MethodPost, "/console/actions/pause", "", "Sec-Fetch-Site",
		"cross-site").Status)
}

func consolePage(replica *testbed.Replica, path string) string {
	return string(replica.Admin(http.MethodGet, path, "").Body)
}

func TestTheConsoleFindsDocumentsByNameAndByTransaction(t *testing.T) {
	t.Parallel()
	n := newTroubled(t)
	find := func(query string) testbed.Response {
		return n.replica.Admin(http.MethodGet, "/console/find?q="+url.QueryEscape(query), "")
	}
	for _, query := range []string{" news/tides/ ", strings.ToUpper(string(testbed.ID(consoleArticle))), n.transaction} {
		assert.Equal(t, documentPath(consoleArticle), find(query).Header.Get("Location"), query)
	}
	assert.Equal(t, http.StatusNotFound, find("no\x00such\xffname").Status)

	cause := n.Publish(testbed.Article(consoleOrganisation, 2))
	n.Eventually("the dependant to be listed under its cause", func() bool {
		return strings.Contains(string(find(cause).Body), documentPath(consoleArticle))
	})
	assert.Contains(t, string(find(cause).Body), documentPath(consoleOrganisation))

	page := consolePage(n.replica, documentPath(consoleArticle))
	assert.NotContains(t, page, "Snapshots", "that output does not run")
	assert.Equal(t, "/news/tides", n.replica.Admin(http.MethodGet, documentPath(consoleArticle)+"/message", "").Text("content.basePath"))
}

func TestTheConsoleShowsAFailingCheckWithItsRemedyWhileTheDatabaseIsAway(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	replica := b.Launch(testbed.Env{"DATABASE_URL": fmt.Sprintf("postgres://combiner:hidden-password@127.0.0.1:%d/combiner",
		testbed.FreePort(t))})
	b.Eventually("the cause to show", func() bool { return strings.Contains(consolePage(replica, "/console"), "connection refused") })
	page := consolePage(replica, "/console")
	assert.Contains(t, page, "Check PostgreSQL and <code>DATABASE_URL</code>")
	assert.NotContains(t, page, "hidden-password")
	assert.Contains(t, consolePage(replica, "/console/failures"), "The database does not answer")
}

func TestTheConsolePausesResumesReindexesAndMeasures(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	replica := b.Start(nil)
	act := func(action, form string) int {
		return replica.Admin(http.MethodPost, "/console/actions/"+action, form, "Content-Type", "application/x-www-form-urlencoded").Status
	}
	for n := range 30 {
		b.Publish(testbed.Article(n, 1))
	}
	replica.Idle()

	require.Equal(t, http.StatusSeeOther, act("pause", ""))
	assert.Contains(t, consolePage(replica, "/console"), "Resume intake")
	require.Equal(t, http.StatusSeeOther, act("resume", ""))
	assert.NotContains(t, consolePage(replica, "/console"), "Resume intake")

	assert.Equal(t, http.StatusBadRequest, act("reindex?all", "rate=fast"))
	assert.Equal(t, http.StatusNotFound, act("reindex", "names=/no/such/path"))
	assert.Equal(t, http.StatusBadRequest, act("take-down?scope=document", ""))
	require.Equal(t, http.StatusSeeOther, act("reindex?all", "rate=1"))
	require.Equal(t, http.StatusSeeOther, act("reindex?uuid="+string(testbed.ID(1)), ""))
	assert.EqualValues(t, 1, replica.Admin(http.MethodGet, "/admin/reindex", "").Get("rate").Int(), "one more document keeps the rate")
	require.Equal(t, http.StatusSeeOther, act("cancel-reindex", ""))
	assert.Contains(t, consolePage(replica, "/console/reindex"), "was cancelled")

	next := 100
	b.Eventually("a bar in each chart", func() bool {
		next++
		b.Await(b.Publish(testbed.Article(next, 1)))
		events, messages, _ := strings.Cut(consolePage(replica, "/console"), "Messages out")
		return strings.Contains(events, "<rect") && strings.Contains(messages, "<rect")
	})
}

func TestTheConsoleShowsOnlyTheBeginningOfALargeMessage(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	replica := b.Start(nil)
	deep := strings.Repeat("[", 150) + strings.Repeat("1,", 200_000) + "1" + strings.Repeat("]", 150)
	b.Await(b.Publish(testbed.Article(1, 1, `"count":12345678901234567890.10,"table":`+deep)))
	replica.Idle()
	page := consolePage(replica, documentPath(1))
	assert.Contains(t, page, "12345678901234567890.10")
	assert.Contains(t, page, "of which this is the beginning")
	assert.Less(t, len(page), 200<<10)
}

func TestTheConsoleShowsSnapshotsAndWhatChangedBetweenThem(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	replica := b.Start(testbed.Env{"OUTPUTS": "snapshots"}, snapshots.New())
	o := newOperator(t, replica)
	body := strings.Repeat("The tide turns twice a day. ", 20)
	b.Await(b.Publish(testbed.Article(1, 1, fmt.Sprintf(`"body":%q,"tags":["sea","moon","wind"]`, body+"High water is at noon. "+body))))
	b.Await(b.Publish(testbed.Article(1, 2, fmt.Sprintf(`"body":%q,"tags":["sea"],"byline":%q`, body+"High water is at dusk. "+body,
		markup))))
	replica.Idle()

	o.open(documentPath(1))
	o.sees("#snapshots", "Published")
	o.inspect("snapshots")
	o.press("#snapshots .changes")
	o.sees("main", "/live/content/body")
	assert.True(t,
		o.holds(
			`["noon", "dusk", "moon", "wind"].every(word => [...document.querySelectorAll("del, ins")].some(e => e.innerText == word))`))
	o.inspect("changes")
	assert.Contains(t, consolePage(replica, documentPath(2)), "There are none.")

	for revision := range 100 {
		b.Await(b.Publish(testbed.Article(1, 3+revision)))
	}
	replica.Idle()
	o.open(documentPath(1))
	assert.True(t, o.holds(`document.querySelectorAll(".changes").length == 99`))
	o.press("#snapshots [rel=next]")
	o.await(`document.querySelectorAll("#snapshots tr").length == 3 && document.querySelectorAll(".changes").length == 2`)
}
