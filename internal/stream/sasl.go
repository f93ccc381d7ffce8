package stream

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-msk-iam-sasl-signer-go/signer"
	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/saslauthenticate"
	"github.com/segmentio/kafka-go/protocol/saslhandshake"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"golang.org/x/sync/semaphore"
)

// The mechanisms that sign in with a token.
const (
	OAuthBearer = "OAUTHBEARER"
	MSKIAM      = "AWS_MSK_IAM"
)

// Mechanisms lists the ways to sign in.
func Mechanisms() []string {
	return []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", OAuthBearer, MSKIAM}
}

// tokenRetry is how soon a token is renewed where a broker has refused it, or its expiry is not known.
const tokenRetry = 2 * time.Second

// OAuth says where to get tokens by the client-credentials grant. Extensions are name=value pairs for the broker.
type OAuth struct {
	TokenURL           string
	Scopes, Extensions []string
}

func (c Connection) mechanism() (sasl.Mechanism, error) {
	switch c.Mechanism {
	case "PLAIN":
		return plain.Mechanism{Username: c.Username, Password: c.Password}, nil
	case "SCRAM-SHA-256":
		return c.scram(scram.SHA256)
	case "SCRAM-SHA-512":
		return c.scram(scram.SHA512)
	case OAuthBearer:
		client := &clientcredentials.Config{ClientID: c.Username, ClientSecret: c.Password, TokenURL: c.OAuth.TokenURL,
			Scopes: c.OAuth.Scopes}
		return &bearer{issue: client.Token, extensions: c.OAuth.Extensions, turn: semaphore.NewWeighted(1)}, nil
	case MSKIAM:
		return &bearer{issue: c.mskToken, turn: semaphore.NewWeighted(1)}, nil
	}
	return nil, nil
}

func (c Connection) scram(algorithm scram.Algorithm) (sasl.Mechanism, error) {
	mechanism, err := scram.Mechanism(algorithm, c.Username, c.Password)
	if err != nil {
		// err is left out, since it quotes the password.
		return nil, fmt.Errorf("the Kafka SASL credentials cannot be used with %s", c.Mechanism)
	}
	return mechanism, nil
}

func (c Connection) mskToken(ctx context.Context) (*oauth2.Token, error) {
	token, expires, err := signer.GenerateAuthToken(ctx, c.AWSRegion)
	return &oauth2.Token{AccessToken: token, Expiry: time.UnixMilli(expires)}, err
}

func (c *conn) signIn(ctx context.Context, mechanism sasl.Mechanism) error {
	err := c.authenticate(ctx, mechanism)
	if tokens, ok := mechanism.(*bearer); ok && errors.Is(err, kafka.SASLAuthenticationFailed) {
		tokens.renewSoon(ctx)
	}
	return err
}

func (c *conn) authenticate(ctx context.Context, mechanism sasl.Mechanism) error {
	exchange, message, err := mechanism.Start(ctx)
	if err != nil {
		return err
	}
	response, err := c.call(&saslhandshake.Request{Mechanism: mechanism.Name()})
	if err != nil {
		return err
	}
	if err := failure(response.(*saslhandshake.Response).ErrorCode); err != nil {
		return err
	}
	for done := false; !done; {
		asked := time.Now()
		response, err = c.call(&saslauthenticate.Request{AuthBytes: message})
		if err != nil {
			return err
		}
		answer := response.(*saslauthenticate.Response)
		if answer.SessionLifetimeMs > 0 {
			c.expires = asked.Add(time.Duration(answer.SessionLifetimeMs) * time.Millisecond * 3 / 4)
		}
		if answer.ErrorCode != 0 {
			return fmt.Errorf("%w: %s", kafka.Error(answer.ErrorCode), answer.ErrorMessage)
		}
		done, message, err = exchange.Next(ctx, answer.AuthBytes)
		if err != nil {
			return err
		}
	}
	return nil
}

// bearer is SASL OAUTHBEARER (RFC 7628). Connections share a token, which is renewed half way through its life.
type bearer struct {
	issue      func(context.Context) (*oauth2.Token, error)
	extensions []string

	turn           *semaphore.Weighted
	token          *oauth2.Token
	asked, renewAt time.Time
}

func (*bearer) Name() string { return OAuthBearer }

func (b *bearer) Start(ctx context.Context) (sasl.StateMachine, []byte, error) {
	token, err := b.current(ctx)
	if err != nil {
		//nolint:errorlint // The issuer's network errors must not pass for the broker's.
		return nil, nil, fmt.Errorf("no token for Kafka: %v", err)
	}
	fields := append([]string{"n,,", "auth=Bearer " + token}, b.extensions...)
	return b, []byte(strings.Join(fields, "\x01") + "\x01\x01"), nil
}

// Next takes the broker's verdict, which is empty where it accepts the token.
func (*bearer) Next(_ context.Context, challenge []byte) (done bool, response []byte, err error) {
	if len(challenge) > 0 {
		return false, nil, fmt.Errorf("%w: %s", kafka.SASLAuthenticationFailed, challenge)
	}
	return true, nil, nil
}

// current returns the token, and renews it when due. While the issuer fails, the last one is used until it expires.
func (b *bearer) current(ctx context.Context) (string, error) {
	if err := b.turn.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer b.turn.Release(1)
	if time.Now().Before(b.renewAt) {
		return b.token.AccessToken, nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	token, err := b.issue(ctx)
	b.asked = time.Now()
	if err == nil {
		b.token = token
	} else if b.token == nil || b.asked.After(b.token.Expiry) {
		return "", err
	}
	b.renewAt = b.asked.Add(time.Until(b.token.Expiry) / 2)
	if b.token.Expiry.IsZero() {
		b.renewAt = b.asked.Add(tokenRetry)
	}
	return b.token.AccessToken, nil
}

// renewSoon has the token renewed early. It is called when a broker refuses the token, which may have been revoked.
func (b *bearer) renewSoon(ctx context.Context) {
	if err := b.turn.Acquire(ctx, 1); err != nil {
		return
	}
	defer b.turn.Release(1)
	b.renewAt = b.asked.Add(tokenRetry)
}
