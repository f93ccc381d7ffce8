package pages_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/test/testbed"
)

func TestTheSitePassesWCAGAtPhoneAndDesktopWidth(t *testing.T) {
	t.Parallel()
	axe, s := testbed.Axe(t),
		startWithFronts(t, testbed.Env{"SITE_URL": origin, "SITE_LINKS": "UK=/fronts/uk, Business=/fronts/uk/business, Help=/pages/govuk"})
	wide := "| " + strings.Repeat("Heading | ", 12) + `\n|` + strings.Repeat("-|", 12) + `\n|` + strings.Repeat(" 1,000,000 |", 12)
	s.send(everyField(`"Harbour news"`),
		item(3, 1, "/govuk", under("parent", 1), `"withdrawn_notice":{"explanation":"It ended.","withdrawn_at":"2025-01-01"}`,
			`"details":{"body":"## Fees\n\n^Note^\n\n%Warning%\n\n{button}[Start](/start){/button}\n\n`+wide+`\n\n<img src=/a.png>"}`),
		item(4, 1, "/arabic", fmt.Sprintf(`"content_id":%q,"locale":"ar","title":"ميناء"`, testbed.ID(3))),
		item(5, 1, "/gone", `"schema_name":"gone","details":{"explanation":"It silted up."}`))
	check := func(addresses ...string) {
		browser := testbed.Browser(t)
		for _, address := range addresses {
			require.NoError(t, chromedp.Do(browser, chromedp.Navigate(s.URL+address)))
			for _, width := range []int64{360, 1280} {
				require.NoError(t, chromedp.Do(browser, chromedp.EmulateViewport(width, 800)))
				assert.Empty(t, testbed.Violations(browser, t, axe), "%s at %d", address, width)
			}
		}
	}
	check("/", "/fronts/uk/business", "/find?q=harbour", "/nothing", "/pages/all/one", "/pages/all/print", "/pages/govuk", "/pages/arabic",
		"/pages/gone")

	s.admin(http.MethodPut, "/admin/fronts/config", `{"fronts":{"uk":{"collections":[]}},"collections":{}}`)
	s.bed.Eventually("the latest stories", func() bool { return strings.Contains(s.page("/"), `class="latest"`) })
	check("/")
}
