package stream

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/apiversions"
	"github.com/segmentio/kafka-go/sasl"
)

const (
	dialTimeout = 3 * time.Second
	// maxAnswerBytes is above the largest request that a broker takes by default, and below what TLS or HTTP would be read as.
	maxAnswerBytes = 128 << 20
)

var errNotKafka = errors.New("the answer is not one of Kafka's")

// dialer makes connections that are ready for any request.
type dialer struct {
	tls *tls.Config
	// mechanism is nil without SASL.
	mechanism sasl.Mechanism
}

// conn is a connection to a broker, with one request on it at a time.
type conn struct {
	socket *socket
	out    io.Writer
	in     *bufio.Reader
	// newest is the last version of each request that the broker knows.
	newest map[protocol.ApiKey]int16
	sent   int32
	// expires is shortly before the broker ends the SASL session, and zero where it never does.
	expires  time.Time
	lastUsed time.Time
}

// socket is a connection that times out on silence and not on total time, so that a large record may take as long as it needs.
type socket struct {
	net.Conn
	timeout time.Duration
}

func (s *socket) Read(data []byte) (int, error) {
	_ = s.SetReadDeadline(time.Now().Add(s.timeout)) // It fails only where the read will.
	return s.Conn.Read(data)
}

func (s *socket) Write(data []byte) (int, error) {
	_ = s.SetWriteDeadline(time.Now().Add(s.timeout)) // It fails only where the write will.
	return s.Conn.Write(data)
}

func (d dialer) dial(ctx context.Context, address string) (*conn, error) {
	tcp, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	c := &conn{socket: &socket{tcp, requestTimeout}, newest: map[protocol.ApiKey]int16{protocol.ApiVersions: 0}}
	var link net.Conn = c.socket
	if d.tls != nil {
		config := d.tls.Clone()
		config.ServerName, _, _ = net.SplitHostPort(address) // The address has been dialled, so it is valid.
		link = tls.Client(link, config)
	}
	c.out = link
	c.in = bufio.NewReader(link)
	defer context.AfterFunc(ctx, c.close)()
	if err := d.greet(ctx, c); err != nil {
		c.close()
		if ctx.Err() == nil && hungUp(err) {
			err = fmt.Errorf("%w: %w", errTurnedAway, err)
		}
		return nil, err
	}
	return c, nil
}

func (d dialer) greet(ctx context.Context, c *conn) error {
	response, err := c.call(&apiversions.Request{})
	if err != nil {
		return err
	}
	for _, api := range response.(*apiversions.Response).ApiKeys {
		c.newest[protocol.ApiKey(api.ApiKey)] = api.MaxVersion
	}
	if d.mechanism == nil {
		return nil
	}
	return c.signIn(ctx, d.mechanism)
}

var errTurnedAway = errors.New(
	"the broker turned the connection away; do KAFKA_TLS, KAFKA_TLS_CERT_FILE and KAFKA_SASL_MECHANISM fit its listener?")

// hungUp reports whether the broker closed the connection, or answered as it does to the wrong TLS or SASL settings.
func hungUp(err error) bool {
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return failure.Op != "dial" && !failure.Timeout()
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, errNotKafka) ||
		errors.Is(err, kafka.IllegalSASLState)
}

func (c *conn) close() { _ = c.socket.Close() }

// send writes a request, and returns the size of the answer once that has begun to arrive.
func (c *conn) send(request protocol.Message) (version int16, size int, err error) {
	key := request.ApiKey()
	newest, known := c.newest[key]
	version = min(newest, versions[key].newest)
	if !known || version < versions[key].oldest {
		return 0, 0, fmt.Errorf("the broker is too old for a %s request: %w", key, kafka.UnsupportedVersion)
	}
	c.sent++
	if err := protocol.WriteRequest(c.out, version, c.sent, clientID, request); err != nil {
		return 0, 0, err
	}
	head, err := c.in.Peek(8)
	if err != nil {
		return 0, 0, err
	}
	size = int(binary.BigEndian.Uint32(head))
	if size > maxAnswerBytes || int32(binary.BigEndian.Uint32(head[4:])) != c.sent {
		return 0, 0, errNotKafka
	}
	return version, size, nil
}

func (c *conn) call(request protocol.Message) (protocol.Message, error) {
	version, _, err := c.send(request)
	if err != nil {
		return nil, err
	}
	_, response, err := protocol.ReadResponse(c.in, request.ApiKey(), version)
	return response, err
}
