package pages_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"post-publication-combiner/outputs/pages"
	"post-publication-combiner/test/testbed"
)

func TestOneFolderGivesEveryPageItsLook(t *testing.T) {
	t.Parallel()
	dir := folder(t, "_site.html", `{{define "footer"}}<footer>Printed on the quay</footer>{{end}}`,
		"static/css/own style.css", "a{}", "static/robots.txt", "User-agent: none", "static/.secret", "hidden")
	s := startWithFronts(t, mirroring("PRESENTERS_DIR", dir, "PUBLIC_PORT", "0", "SITE_CSP", "default-src\n  'self'"))
	s.send(message(1, 1, at("/tide")))
	assert.Contains(t, s.file("pages/tide/index.html"), "Printed on the quay")

	assert.Contains(t, s.file("pages/tide/index.html"), `content="default-src &#39;self&#39;"`)
	s.bed.Eventually("the static files", func() bool { return s.file("css/own style.css")+s.file("robots.txt") == "a{}User-agent: none" })

	s.URL = s.PublicURL
	for _, address := range []string{"/", "/pages/tide", "/fronts/uk/business", "/find?q=tide", "/pages/missing"} {
		assert.Contains(t, s.page(address), "Printed on the quay", address)
	}
	for _, address := range []string{"/pages/tide", "/pages/missing"} {
		assert.Equal(t, "default-src 'self'", s.Get(address, "Accept", "text/html").Header.Get("Content-Security-Policy"), address)
	}
	style := s.Get("/css/own%20style.css")
	assert.Equal(t, []string{"a{}", "text/css; charset=utf-8"}, []string{string(style.Body), style.Header.Get("Content-Type")})
	assert.Equal(t, "User-agent: none", s.page("/robots.txt"))
	assert.Equal(t, http.StatusNotFound, s.Get("/.secret").Status)
}

func TestAStaticFileCannotTakeARouteOfTheServices(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"static/admin/status", "static/sitemap.xml"} {
		replica := testbed.New(t).Launch(testbed.Env{"OUTPUTS": "pages", "PRESENTERS_DIR": folder(t, name, "")}, pages.New())
		assert.ErrorContains(t, replica.Exit(), name+" is at an address")
	}
}

func TestStoredPagesTakeNewLabels(t *testing.T) {
	t.Parallel()
	s := start(t, nil)
	s.send(message(1, 1, at("/llanw"), `"language":"cy","publishedDate":"2026-03-04"`, twoParts), message(2, 1, at("/tide"), twoParts))
	s = s.restart(testbed.Env{"PRESENTERS_DIR": folder(t, "labels/cy.json",
		`{"Contents":"Cynnwys","March":"Mawrth","Front page":"Hafan"}`)})
	s.bed.Eventually("the Welsh labels", func() bool { return strings.Contains(s.html("/llanw"), ">Cynnwys<") })
	assert.Regexp(t, `(?s)>Hafan<.*>4 Mawrth 2026<`, s.html("/llanw"))
	assert.Regexp(t, `(?s)>Front page<.*>Contents<`, s.html("/tide"))
}
