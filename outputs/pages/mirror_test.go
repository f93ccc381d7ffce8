package pages_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/test/testbed"
)

func mirroring(more ...string) testbed.Env {
	env := testbed.Env{"PAGES_MIRROR": "true", "SITE_URL": origin}
	for pair := range slices.Chunk(more, 2) {
		env[pair[0]] = pair[1]
	}
	return env
}

func (s site) mirror() fs.FS { return os.DirFS(filepath.Join(s.bed.Env["DATA_DIR"], "public", "site")) }

func (s site) file(name string) string {
	body, _ := fs.ReadFile(s.mirror(), name)
	return string(body)
}

// filesWith lists the mirror's files that have a text.
func (s site) filesWith(text string) (names []string) {
	_ = fs.WalkDir(s.mirror(), ".", func(name string, _ fs.DirEntry, _ error) error {
		if strings.Contains(s.file(name), text) {
			names = append(names, name)
		}
		return nil
	})
	return names
}

func TestAMirrorThatIsSwitchedOnLaterServesTheSiteWithoutTheService(t *testing.T) {
	t.Parallel()
	s := start(t, nil)
	s.send(message(1, 1, at("/old")), message(1, 2, at("/café"), twoParts), message(2, 1, at("/deleted")))
	s.send(deletion(2, 2),
		message(3, 1, at("/"+strings.Repeat("long", 100))), message(4, 1, at("/café/index.html")))
	require.Equal(t, http.StatusNoContent, s.put(5, 1, "/outside"))
	s = s.restart(mirroring("SITE_ADDRESSES", "own"))
	s.Idle()
	s.bed.Eventually("the site's own files", func() bool {
		return s.file("sitemap-0.xml") != "" && s.file("index.html") != "" && s.file("404.html") != ""
	})
	require.NoError(t, s.Stop())

	s.URL = s.bed.Serve(http.FileServerFS(s.mirror()).ServeHTTP)
	for address, want := range map[string]string{
		"/": `href="/caf%C3%A9"`, "/café/": "Before you start", "/café/pay/": "By card", "/café/print/": "By card",
		"/outside/": "Made elsewhere",
		"/old/":     `url=/caf%C3%A9"`, fmt.Sprint("/content/", testbed.ID(1), "/"): `url=/caf%C3%A9"`, "/robots.txt": "Sitemap:",
		"/deleted/": "404",
	} {
		assert.Contains(t, s.page(address), want, address)
	}
	assert.Contains(t, s.page("/café/"), `http-equiv="Content-Security-Policy"`)
	assert.Subset(t, s.mapped(t), []string{"/", "/caf%C3%A9/pay", "/outside"})
}

func TestATakedownIsInForceOnlyOnceItHasLeftTheMirror(t *testing.T) {
	t.Parallel()
	s := start(t, mirroring())
	s.bed.Publish(testbed.Article(1, 1, at("/libel"), `"title":"Libel"`, twoParts))
	s.bed.Publish(testbed.Article(2, 1, at("/quoting"), fmt.Sprintf(`"body":"See [embed:link:%s]","dependencies":[%[1]q]`, testbed.ID(1))))
	s.bed.Eventually("every file that names it", func() bool { return len(s.filesWith("/libel")) == 8 })
	s.takeDown(1)
	s.bed.Eventually("the takedown to be in force", func() bool {
		return s.Admin(http.MethodGet, "/admin/takedowns/"+string(testbed.ID(1)), "").Get("inForce").Bool()
	})
	assert.Empty(t, s.filesWith("ibel"))
	s.bed.Eventually("the dependant", func() bool { return strings.Contains(s.file("pages/quoting/index.html"), "See") })
}

func TestTheMirrorCatchesUpWithItsSettings(t *testing.T) {
	t.Parallel()
	s := start(t, mirroring())
	s.send(item(1, 1, "/boats"), item(2, 1, "/child", under("parent", 1)), item(3, 1, "/removed"))
	assert.Contains(t, s.file("pages/boats/index.html"), "/pages/child")

	s = s.restart(nil)
	s.send(deletion(3, 2))
	s = s.restart(mirroring("SITE_ADDRESSES", "own", "SITE_NAME", "The Gazette"))
	s.Idle()
	assert.ElementsMatch(t, []string{"boats/index.html", "child/index.html"}, s.filesWith("<h1>Item"))
	assert.Contains(t, s.file("boats/index.html"), "The Gazette")

	s.send(deletion(2, 2))
	assert.NotContains(t, s.file("boats/index.html"), "/child")
}
