package cli

import (
	"time"

	"github.com/schollz/progressbar/v3"
)

// progressBar is only decoration, so its failures are dropped.
type progressBar struct{ bar *progressbar.ProgressBar }

func (c client) progressBar(description string) progressBar {
	return progressBar{progressbar.NewOptions(1, progressbar.OptionSetWriter(c.Root().ErrWriter),
		progressbar.OptionSetDescription(description),
		progressbar.OptionShowCount(), progressbar.OptionClearOnFinish(), progressbar.OptionThrottle(100*time.Millisecond))}
}

// show updates the bar. It skips an update that would fill the bar, since a full bar closes itself and the total may still grow.
func (p progressBar) show(done, total int) {
	if done < total {
		p.bar.ChangeMax(total)
		_ = p.bar.Set(done)
	}
}

func (p progressBar) close() { _ = p.bar.Close() }

// clear makes room for a line of text.
func (p progressBar) clear() { _ = p.bar.Clear() }
