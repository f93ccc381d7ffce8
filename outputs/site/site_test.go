package site_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/outputs/site"
)

func TestTheMastheadLinksOnlyToWhatIsServed(t *testing.T) {
	t.Parallel()
	document, err := site.Frame{Name: "<Daily>", Search: true}.Render(site.Page{Title: "A & B"})
	require.NoError(t, err)
	assert.Contains(t, string(document), "<title>A &amp; B | &lt;Daily&gt;</title>")
	assert.Contains(t, string(document), `href="`+site.SearchURL)
	assert.NotContains(t, string(document), site.SiteFeedURL, "a feed needs SITE_URL")
}
