package testbed

import (
	"context"
	"os"
	"os/exec"
	"testing"

	"github.com/chromedp/chromedp"
)

// Browser starts a headless Chromium that can reach loopback alone, and skips the test where none is installed.
func Browser(t testing.TB) context.Context {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(Tool(t, "chromium")), chromedp.DisableGPU,
		chromedp.WSURLReadTimeout(Timeout),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, expire := context.WithTimeout(context.Background(), 3*Timeout)
	ctx, quit := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() {
		closeTab()
		quit()
		expire()
	})
	return ctx
}

// Tool finds a program that a test needs. Without it the test is skipped, or fails where TEST_ALL_TOOLS is set.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("TEST_ALL_TOOLS") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skipf("needs %s", name)
	}
	return path
}
