package server

import (
	"context"
	"io"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAReaderIsDroppedOnlyWhenItHardlyReads(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		bytesASecond int64
		stopAfter    time.Duration
		wantErr      error
		wantTime     time.Duration
	}{
		"stalled":           {0, time.Hour, os.ErrDeadlineExceeded, readerTimeout},
		"trickling":         {100, time.Hour, os.ErrDeadlineExceeded, readerTimeout},
		"slow":              {8 << 10, time.Hour, nil, 128 * time.Second},
		"stalled at a stop": {0, 3 * time.Second, os.ErrDeadlineExceeded, 3 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			server, client := net.Pipe()
			serving, stop := context.WithTimeout(t.Context(), c.stopAfter)
			defer stop()
			go func() {
				for c.bytesASecond > 0 {
					time.Sleep(time.Second)
					if _, err := io.CopyN(io.Discard, client, c.bytesASecond); err != nil {
						return
					}
				}
			}()
			start := time.Now()
			_, err := (&watchedConn{server, serving}).Write(make([]byte, 1<<20))
			assert.ErrorIs(t, err, c.wantErr, name)
			assert.InDelta(t, c.wantTime.Seconds(), time.Since(start).Seconds(), progressCheck.Seconds(), name)
			_ = server.Close()
			time.Sleep(2 * time.Second)
		})
	}
}
