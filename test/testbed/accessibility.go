package testbed

import (
	"context"
	"os"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

// Axe is the source of axe-core, from the file that TEST_AXE names. Without it the test is skipped, as by Tool.
func Axe(t testing.TB) string {
	t.Helper()
	source, err := os.ReadFile(os.Getenv("TEST_AXE"))
	if err != nil && os.Getenv("TEST_ALL_TOOLS") != "" {
		t.Fatal("TEST_AXE: ", err)
	} else if err != nil {
		t.Skip("needs TEST_AXE, the path of axe.min.js")
	}
	return string(source)
}

// Violations lists how the browser's page fails axe-core's rules for WCAG 2.2 at levels A and AA.
func Violations(browser context.Context, t testing.TB, axe string) []string {
	t.Helper()
	const check = `;axe.run(document, {runOnly: ['wcag2a', 'wcag2aa', 'wcag21a', 'wcag21aa', 'wcag22aa'], preload: false, iframes: ` +
		`false, resultTypes: ['violations']})
		.then(result => result.violations.map(rule => rule.id + ': ' + rule.nodes[0].html.slice(0, ` +
		`200) + ' ' + rule.nodes[0].failureSummary))`
	violations, err := chromedp.Run(browser, chromedp.Evaluate[[]string](axe+check, chromedp.EvalAwaitPromise))
	require.NoError(t, err)
	return violations
}
