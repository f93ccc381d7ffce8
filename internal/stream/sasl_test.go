package stream_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"post-publication-combiner/internal/stream"
	"post-publication-combiner/test/testbed"
)

// bearerBroker takes OAUTHBEARER where accept does, for sessions of 200 ms.
func bearerBroker(t *testing.T, accept func(token string, extensions []string) bool) []string {
	fake, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "topic"))
	require.NoError(t, err)
	t.Cleanup(fake.Close)
	fake.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		switch request := request.(type) {
		case *kmsg.SASLHandshakeRequest:
			assert.Equal(t, "OAUTHBEARER", request.Mechanism)
			return request.ResponseKind(), nil, true
		case *kmsg.SASLAuthenticateRequest:
			fields := strings.Split(strings.TrimSuffix(string(request.SASLAuthBytes), "\x01\x01"), "\x01")
			response := &kmsg.SASLAuthenticateResponse{Version: request.Version, SessionLifetimeMillis: 200}
			if !accept(strings.TrimPrefix(fields[1], "auth=Bearer "), fields[2:]) {
				response.ErrorCode = kerr.SaslAuthenticationFailed.Code
			}
			return response, nil, true
		}
		return nil, nil, false
	})
	return fake.ListenAddrs()
}

func TestATokenIsSharedAndIsReplacedOnceRevoked(t *testing.T) {
	t.Parallel()
	var issued, valid, sessions atomic.Int64
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, secret, _ := r.BasicAuth()
		assert.Equal(t, []string{"client", "secret", "client_credentials", "read write"},
			[]string{id, secret, r.FormValue("grant_type"), r.FormValue("scope")})
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"token-%d","expires_in":3600}`, issued.Add(1))
	}))
	defer issuer.Close()
	valid.Store(1)
	brokers := bearerBroker(t, func(token string, extensions []string) bool {
		sessions.Add(1)
		return assert.Equal(t, []string{"logicalCluster=one"}, extensions) && token == fmt.Sprint("token-", valid.Load())
	})
	cluster, _ := connect(t, stream.Connection{
		Brokers: brokers, Mechanism: stream.OAuthBearer, Username: "client", Password: "secret",
		OAuth: stream.OAuth{TokenURL: issuer.URL, Scopes: []string{"read", "write"}, Extensions: []string{"logicalCluster=one"}},
	})
	testbed.Eventually(t, "several sessions", func() bool {
		return assert.NoError(t, cluster.Check(t.Context(), "topic")) && sessions.Load() > 4
	})
	assert.EqualValues(t, 1, issued.Load())

	valid.Store(2)
	testbed.Eventually(t, "a new token", func() bool { return cluster.Check(t.Context(), "topic") == nil && issued.Load() == 2 })
}

func TestMSKGetsARequestToConnectThatIsSignedWithTheAWSCredentials(t *testing.T) {
	credentials, none := aws.Credentials{AccessKeyID: "AKIDSTANDIN", SecretAccessKey: "stand-in"}, filepath.Join(t.TempDir(), "none")
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": credentials.AccessKeyID, "AWS_SECRET_ACCESS_KEY": credentials.SecretAccessKey, "AWS_SESSION_TOKEN": "",
		"AWS_PROFILE":               "",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": none, "AWS_SHARED_CREDENTIALS_FILE": none,
	} {
		t.Setenv(name, value)
	}
	tokens := make(chan string, 99)
	brokers := bearerBroker(t, func(token string, _ []string) bool {
		tokens <- token
		return true
	})
	cluster, _ := connect(t, stream.Connection{Brokers: brokers, Mechanism: stream.MSKIAM, AWSRegion: "eu-west-1"})
	require.NoError(t, cluster.Check(t.Context(), "topic"))

	decoded, err := base64.RawURLEncoding.DecodeString(<-tokens)
	require.NoError(t, err)
	got, err := url.Parse(string(decoded))
	require.NoError(t, err)
	signedAt, err := time.Parse("20060102T150405Z", got.Query().Get("X-Amz-Date"))
	require.NoError(t, err)
	// This request is only signed, and never sent.
	unsigned := &http.Request{Method: http.MethodGet, Header: http.Header{}, URL: &url.URL{
		Scheme: "https", Host: "kafka.eu-west-1.amazonaws.com", Path: "/", RawQuery: "Action=kafka-cluster%3AConnect&X-Amz-Expires=900",
	}}
	want, _, err := v4.NewSigner().PresignHTTP(t.Context(), credentials, unsigned, fmt.Sprintf("%x", sha256.Sum256(nil)), "kafka-cluster",
		"eu-west-1", signedAt)
	require.NoError(t, err)
	assert.Contains(t, want, "X-Amz-Signature="+got.Query().Get("X-Amz-Signature"))
	assert.Len(t, got.Query().Get("X-Amz-Signature"), 64)
}
