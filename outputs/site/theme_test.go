package site_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/outputs/site"
)

func folder(t *testing.T, files map[string]string) string {
	dir, contents := t.TempDir(), fstest.MapFS{}
	for name, text := range files {
		contents[name] = &fstest.MapFile{Data: []byte(text)}
	}
	require.NoError(t, os.CopyFS(dir, contents))
	return dir
}

func framed(t *testing.T, files map[string]string, page site.Page) string {
	addresses := site.Addresses{Own: true, Taken: func(string) bool { return false }}
	frame, err := site.Frame{Name: "Gazette", Addresses: addresses}.WithTheme(folder(t, files))
	require.NoError(t, err)
	document, err := frame.Render(page)
	require.NoError(t, err)
	return string(document)
}

func TestTheFramesBlocksCanBeRedefined(t *testing.T) {
	t.Parallel()
	document := framed(t, map[string]string{"_Site.html": `{{define "header"}}{{.Byline}}{{end}}{{define "frame"}}not this{{end}}
		{{define "head"}}<link rel="stylesheet" href="/own.css">{{end}}{{define "footer"}}{{end}}
		{{define "name"}}<b>{{.}}</b>{{end}}{{define "masthead"}}<a href="/pages/help">{{template "name" .Name}}</a>{{end}}`}, site.Page{})
	assert.Regexp(t, `(?s)</style>\s*<link rel="stylesheet" href="/own.css">\s*</head>.*<a href="/help"><b>Gazette</b></a>`, document)
	assert.NotContains(t, document, "<footer")
}

func TestABlockThatAPresenterCallsStaysThePresenters(t *testing.T) {
	t.Parallel()
	files := map[string]string{"_site.html": `{{define "footer"}}By {{.Byline}}{{end}}`, "video.html": `{{- template "footer" .}}`}
	assert.Contains(t, framed(t, files, site.Page{}), "Back to top")
}

func TestAFaultInTheThemeNamesItsFile(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{"_site.html", "\n{{define \"footer\"}}{{.Byline}}{{end}}", "_site.html:2"},
		{"_site.html", `{{define "head"}}{{template "absent"}}{{end}}`, "absent"},
		{"labels/cy.json", `{"Search": 1}`, "cy.json: it is not an object"},
		{"labels/welsh labels.json", `{}`, "no language tag"},
	} {
		_, err := site.Frame{}.WithTheme(folder(t, map[string]string{c[0]: c[1]}))
		assert.ErrorContains(t, err, c[2])
	}
}

func TestLabelsFollowThePagesLanguage(t *testing.T) {
	t.Parallel()
	files := map[string]string{
		"labels/de.json": `{"Back to top": "Nach <oben>", "2 January 2006": "2. January 2006", "March": "März"}`,
		"labels/en.json": `{"Front page": "Home"}`,
	}
	assert.Regexp(t, `(?s)<footer class="colophon" lang="de">.*Nach &lt;oben&gt;`, framed(t, files, site.Page{Language: "DE-at"}))
	assert.Regexp(t, `(?s)<header class="masthead" lang="en">.*>Home<.*Back to top`, framed(t, files, site.Page{Language: "cy"}))

	frame, err := site.Frame{}.WithTheme(folder(t, files))
	require.NoError(t, err)
	assert.Equal(t, "4. März 2026", frame.Labels("de").Day(time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC)))
	assert.NotEqual(t, site.Frame{}.AllLabels(), frame.AllLabels())
}

func TestTheEnglishFileListsEveryLabelOfTheTemplates(t *testing.T) {
	t.Parallel()
	read := func(name string) []byte {
		text, err := os.ReadFile(name)
		require.NoError(t, err)
		return text
	}
	var english map[string]string
	require.NoError(t, json.Unmarshal(read("labels/en.json"), &english))
	templates := string(read("frame.html")) + string(read("../pages/presenters/_blocks.html"))
	used := regexp.MustCompile(`\.Of "([^"]+)"`).FindAllStringSubmatch(templates, -1)
	require.NotEmpty(t, used)
	for _, label := range used {
		assert.Contains(t, english, label[1])
	}
}

func TestStaticFilesAreThoseThatAreNotHiddenAndLieWithinTheFolder(t *testing.T) {
	t.Parallel()
	dir := folder(t, map[string]string{"static/..data/fonts/a.woff2": "wOF2", "static/.secret": "", "static/own.css": "a{}",
		"private.txt": ""})
	require.NoError(t, os.Symlink("..data/fonts", filepath.Join(dir, "static", "fonts")))
	files, err := site.ReadFiles(dir)
	require.NoError(t, err)
	assert.Equal(t, []site.File{
		{Path: "/fonts/a.woff2", ContentType: "font/woff2", Body: []byte("wOF2")},
		{Path: "/own.css", ContentType: "text/css; charset=utf-8", Body: []byte("a{}")},
	}, files)

	require.NoError(t, os.Symlink("../private.txt", filepath.Join(dir, "static", "out.txt")))
	_, err = site.ReadFiles(dir)
	assert.ErrorContains(t, err, "out.txt")
}

func TestAPolicyOfOnesOwnReplacesTheDefault(t *testing.T) {
	t.Parallel()
	assert.True(t, strings.HasSuffix(site.Frame{}.Policy("frame-src https:"), "; frame-src https:"))
	own := site.Frame{OwnPolicy: `default-src "x"; Frame-Ancestors 'none'`}
	assert.Equal(t, own.OwnPolicy, own.Policy("frame-src https:"))
	file := site.WithPolicy([]byte("<head>"), own.Policy())
	assert.Equal(t, `<head><meta http-equiv="Content-Security-Policy" content="default-src &#34;x&#34;">`, string(file))
}
