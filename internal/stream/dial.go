package stream

import (
	"context"
	"net"
	"time"
)

// dialWithin makes connections that close when life ends, whatever they are waiting for.
func dialWithin(life context.Context) func(ctx context.Context, network, address string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, dialTimeout)
		defer cancel()
		defer context.AfterFunc(life, cancel)()
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		bound := boundConn{conn, context.AfterFunc(life, func() { _ = conn.Close() })}
		return bound, bound.SetDeadline(time.Time{})
	}
}

// boundConn always has a deadline, since kafka-go sets none on a SASL handshake.
type boundConn struct {
	net.Conn
	unbind func() bool
}

func (c boundConn) SetDeadline(t time.Time) error      { return c.Conn.SetDeadline(orTimeout(t)) }
func (c boundConn) SetReadDeadline(t time.Time) error  { return c.Conn.SetReadDeadline(orTimeout(t)) }
func (c boundConn) SetWriteDeadline(t time.Time) error { return c.Conn.SetWriteDeadline(orTimeout(t)) }

func orTimeout(deadline time.Time) time.Time {
	if deadline.IsZero() {
		return time.Now().Add(requestTimeout)
	}
	return deadline
}

func (c boundConn) Close() error {
	c.unbind()
	return c.Conn.Close()
}
