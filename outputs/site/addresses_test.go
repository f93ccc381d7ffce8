package site_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"post-publication-combiner/outputs/site"
)

const origin = "https://www.example.com"

// ownAddresses drops the prefixes, and has routes at /admin and below.
var ownAddresses = site.Addresses{
	Origin: origin, Own: true, Taken: func(path string) bool { return path == "/" || strings.HasPrefix(path, "/admin") },
}

func TestAnOwnAddressDropsThePrefixUnlessThatLeadsElsewhere(t *testing.T) {
	t.Parallel()
	for route, want := range map[string]string{
		"/pages/help?a=/pages/b#top": "/help?a=/pages/b#top",
		"/fronts/uk/business":        "/uk/business",
		"/fronts/":                   "/",
		"/pages/":                    "/",
		"/pages/admin/status":        "/pages/admin/status",
		"/pages//other.example":      "/pages//other.example",
		`/pages/\other.example`:      `/pages/\other.example`,
		"/find?tag=uk":               "/find?tag=uk",
	} {
		assert.Equal(t, want, ownAddresses.Public(route), route)
	}
	withFronts := ownAddresses
	withFronts.FrontPage = true
	assert.Equal(t, "/pages/", withFronts.Public("/pages/"), "the home page is a front")
	assert.Equal(t, "/pages/help", site.Addresses{}.Public("/pages/help"))
}

func TestOnlyAPathNeedsTheOriginToBeAbsolute(t *testing.T) {
	t.Parallel()
	assert.Equal(t, origin+"/caf%C3%A9", ownAddresses.Absolute(site.FrontURL("café")))
	assert.Empty(t, site.Addresses{}.Absolute("/pages/help"))
	assert.Equal(t, "https://images.example/a.png", site.Addresses{}.Absolute("//images.example/a.png"))
	assert.Equal(t, "http://other.example/", site.Addresses{}.Absolute("http://other.example/"))
}

func TestRelinkChangesLinksAndNoOtherText(t *testing.T) {
	t.Parallel()
	assert.Equal(t, `<a href="/a">/pages/a</a><a href="https://other.example/pages/b"></a><a href="/pages/cut`,
		ownAddresses.Relink(`<a href="/pages/a">/pages/a</a><a href="https://other.example/pages/b"></a><a href="/pages/cut`))
}

func TestAMirrorHasNoLinkToAPathThatItLacks(t *testing.T) {
	t.Parallel()
	lacks := func(path string) bool { return path == site.SearchURL }
	for document, want := range map[string]string{
		`<a href="/find?tag=a&amp;page=2">Topic</a>`: `<a>Topic</a>`,
		`<a href="` + origin + `/find">Search</a>`:   `<a>Search</a>`,
		`<a href="/help">Help</a>`:                   `<a href="/help">Help</a>`,
		`<a href="//other.example/find"></a>`:        `<a href="//other.example/find"></a>`,
		`<code>a href="/find"</code>`:                `<code>a href="/find"</code>`,
	} {
		assert.Equal(t, want, string(ownAddresses.Unlink([]byte(document), lacks)))
	}

	help := site.Link{Title: "Help", URL: "/help"}
	frame := site.Frame{Search: true, Links: []site.Link{{Title: "UK", URL: site.TopicURL("uk")}, help}}
	assert.Equal(t, site.Frame{Links: []site.Link{help}}, frame.ForMirror(lacks))
}
