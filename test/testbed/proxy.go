package testbed

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// Proxy stands before a server on loopback, and can lose what is sent to it.
type Proxy struct {
	Address string
	// era counts the silences. A connection works only within the era in which it was made.
	era atomic.Int64
}

// StartProxy forwards to host:port until the test ends.
func StartProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	p := &Proxy{Address: listener.Addr().String()}
	open, end := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	t.Cleanup(func() {
		end()
		_ = listener.Close()
		serving.Wait()
	})
	serving.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			serving.Go(func() { p.forward(open, client, target) })
		}
	})
	return p
}

// Silence makes the open connections lead nowhere, yet never close, as when the server's machine vanishes. New ones work.
func (p *Proxy) Silence() { p.era.Add(1) }

func (p *Proxy) forward(ctx context.Context, client net.Conn, target string) {
	defer client.Close()
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	era := p.era.Load()
	speaks := func() bool { return p.era.Load() == era }
	var answering sync.WaitGroup
	answering.Go(func() {
		_, _ = io.Copy(lossy{client, speaks}, server) // Either end may hang up.
		if speaks() {
			_ = client.Close()
		}
	})
	_, _ = io.Copy(lossy{server, speaks}, client)
	_ = server.Close()
	answering.Wait()
}

type lossy struct {
	to     io.Writer
	speaks func() bool
}

func (l lossy) Write(data []byte) (int, error) {
	if !l.speaks() {
		return len(data), nil
	}
	return l.to.Write(data)
}
