package faults

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"post-publication-combiner/test/testbed"
)

// app polls the recipe feed from any replica, as a phone does.
type app struct {
	site  *site
	polls int
	since string
	index gjson.Result
	// titles has the title of each version that it has fetched, by checksum.
	titles     map[string]string
	complaints []string
}

// poll takes any failure but a wrong answer for a replica or a server that is away.
func (a *app) poll() {
	replica := a.site.anyReplica()
	answer := replica.Get("/recipes/index.json", "If-Modified-Since", a.since)
	switch a.polls++; answer.Status {
	case http.StatusNotModified:
		// The 304 was false if another index goes by the same time.
		if again := replica.Get("/recipes/index.json"); again.Header.Get("Last-Modified") == a.since && string(again.Body) != a.index.Raw {
			a.complaints = append(a.complaints, "a false 304 at "+a.since)
		}
	case http.StatusNotFound:
		a.complaints = append(a.complaints, "the index is missing")
	case http.StatusOK:
		a.since, a.index = answer.Header.Get("Last-Modified"), gjson.Result{Type: gjson.JSON, Raw: string(answer.Body)}
		for _, checksum := range a.index.Get("recipes.#.checksum").Array() {
			if a.titles[checksum.Str] == "" {
				a.fetch(replica, checksum.Str)
			}
		}
	}
}

func (a *app) fetch(replica *testbed.Process, checksum string) {
	content := replica.Get("/recipes/content/" + checksum)
	switch sum := sha256.Sum256(content.Body); {
	case content.Status == http.StatusOK && base64.RawURLEncoding.EncodeToString(sum[:]) == checksum:
		a.titles[checksum] = content.Text("title")
	case content.Status == http.StatusOK:
		a.complaints = append(a.complaints, "the wrong bytes for "+checksum)
	case content.Status == http.StatusNotFound:
		// A deleted article's recipes go as soon as the index has moved on, which it may have since this poll.
		if now := replica.Get("/recipes/index.json"); now.Header.Get("Last-Modified") == a.since {
			a.complaints = append(a.complaints, "the index lists "+checksum+", which is not there")
		}
	}
}

// judgeOutputs lists where the recipe feed as the app has it, the newest snapshots, the pages and search differ from the model.
func (w *world) judgeOutputs(s *site, a *app) []string {
	a.poll()
	listed := map[string]string{}
	for _, entry := range a.index.Get("recipes").Array() {
		checksum := entry.Get("checksum").Str
		a.fetch(s.anyReplica(), checksum)
		listed[entry.Get("recipeUID").Str] = a.titles[checksum]
	}
	wrong := a.complaints
	for n, d := range w.documents {
		want := ""
		if w.public(n) && d.recipe {
			want = testbed.Title(d.number)
		}
		if got := listed[fmt.Sprint("dish-", n)]; got != want {
			wrong = append(wrong, fmt.Sprintf("the feed has %q for %s, not %q", got, testbed.ID(n), want))
		}
		path := "/admin/snapshots/" + string(testbed.ID(n))
		var live gjson.Result
		if newest := s.anyReplica().Admin(http.MethodGet, path, "").Text("snapshots.0.timestamp"); newest != "" {
			live = s.anyReplica().Admin(http.MethodGet, path+"/"+newest, "").Get("live")
		}
		if !w.currentWithDependencies(n, live) {
			wrong = append(wrong, fmt.Sprintf("the newest snapshot of %s is %s, not %+v", testbed.ID(n), live.Raw, d))
		}
		wrong = append(wrong, w.judgeSite(s.anyReplica(), n)...)
	}
	return wrong
}

// judgeSite lists where a document's page and its search result differ from the model.
func (w *world) judgeSite(replica *testbed.Process, n int) (wrong []string) {
	body := word(n, w.documents[n].number)
	page := replica.Get("/pages" + pathOf(n))
	isCurrent := page.Status == http.StatusOK && strings.Contains(string(page.Body), body)
	isAbsent := page.Status == http.StatusNotFound || page.Status == http.StatusGone
	if w.public(n) && !isCurrent || !w.public(n) && !isAbsent {
		wrong = append(wrong, fmt.Sprintf("the page of %s answers %d for %+v", testbed.ID(n), page.Status, w.documents[n]))
	}
	results := replica.Get("/search?q=" + body)
	isFound := strings.Contains(string(results.Body), string(testbed.ID(n)))
	if results.Status != http.StatusOK || isFound != w.public(n) {
		wrong = append(wrong, fmt.Sprintf("search answers %.300s for %s, which is %+v", results.Body, testbed.ID(n), w.documents[n]))
	}
	return wrong
}
