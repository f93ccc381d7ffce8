// Package security tries TLS, SASL and the ACLs of docs/kafka.md on a real broker.
package security

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"post-publication-combiner/test/testbed"
)

const (
	user     = "combiner"
	password = "s3cret,with=signs"
)

// certificate is in two files, of which keyFile has the certificate too, as a broker wants it.
type certificate struct {
	file, keyFile string
	parsed        *x509.Certificate
	key           *ecdsa.PrivateKey
}

// issue makes an authority where there is no issuer.
func issue(t *testing.T, name string, issuer *certificate) *certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	c := &certificate{filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem"), &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: issuer == nil, BasicConstraintsValid: true,
	}, key}
	if issuer == nil {
		issuer = c
	}
	der, err := x509.CreateCertificate(rand.Reader, c.parsed, issuer.parsed, key.Public(), issuer.key)
	require.NoError(t, err)
	c.parsed, err = x509.ParseCertificate(der)
	require.NoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	public := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	require.NoError(t, os.WriteFile(c.file, public, 0o600))
	require.NoError(t, os.WriteFile(c.keyFile, append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), public...),
		0o600))
	return c
}

// broker has a listener for each way to connect. Whoever gives no name, as the newsroom does, may do anything.
type broker struct {
	plain, tls, mutual, sasl, saslTLS string
	authority                         *certificate
}

func startBroker(t *testing.T) *broker {
	t.Helper()
	if os.Getenv("TEST_KAFKA") == "" {
		t.Skip("needs TEST_KAFKA")
	}
	testbed.Tool(t, "java")
	testbed.Tool(t, "mvn")
	port := testbed.FreePorts(t, 6)
	at := func(n int) string { return fmt.Sprint("127.0.0.1:", port+n) }
	b := &broker{at(0), at(2), at(3), at(4), at(5), issue(t, "authority", nil)}
	const scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
	plain := fmt.Sprintf("org.apache.kafka.common.security.plain.PlainLoginModule required user_%s=%q;", user, password)
	testbed.StartKafkaOn(t, port, fmt.Sprintf(`
		listeners=PLAINTEXT://%s,CONTROLLER://%s,TLS://%s,MUTUAL://%s,SASL://%s,BOTH://%s
		listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,TLS:SSL,MUTUAL:SSL,SASL:SASL_PLAINTEXT,BOTH:SASL_SSL
		num.network.threads=1
		authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
		super.users=User:ANONYMOUS
		ssl.keystore.type=PEM
		ssl.keystore.location=%s
		ssl.truststore.type=PEM
		ssl.truststore.location=%s
		ssl.principal.mapping.rules=RULE:^CN=(.*)$/$1/,DEFAULT
		listener.name.mutual.ssl.client.auth=required
		listener.name.sasl.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,OAUTHBEARER
		listener.name.sasl.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required `+
		`unsecuredLoginStringClaim_sub="broker";
		connections.max.reauth.ms=5000
		listener.name.sasl.plain.sasl.jaas.config=%[9]s
		listener.name.sasl.scram-sha-256.sasl.jaas.config=%[10]s
		listener.name.both.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
		listener.name.both.plain.sasl.jaas.config=%[9]s
		listener.name.both.scram-sha-512.sasl.jaas.config=%[10]s`,
		b.plain, at(1), b.tls, b.mutual, b.sasl, b.saslTLS, issue(t, "broker", b.authority).keyFile, b.authority.file, plain, scram))

	admin := b.newBed(t).Admin
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		altered, err := admin.AlterUserSCRAMs(t.Context(), nil,
			[]kadm.UpsertSCRAM{{User: user, Mechanism: mechanism, Iterations: 4096, Password: password}})
		require.NoError(t, err)
		require.NoError(t, altered.Error())
	}
	return b
}

// tokenEndpoint issues tokens that last a few seconds. They are unsigned, as the broker's default validator wants them.
func tokenEndpoint(bed *testbed.Bed, issued *atomic.Int64) testbed.Env {
	const life = 6
	return testbed.Env{"KAFKA_OAUTH_TOKEN_URL": bed.Serve(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.FormValue("client_id") != user || r.FormValue("client_secret") != password {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprint(w, `{"error":"invalid_client"}`)
			return
		}
		issued.Add(1)
		encode := base64.RawURLEncoding.EncodeToString
		claims := fmt.Appendf(nil, `{"sub":%q,"exp":%d}`, user, time.Now().Unix()+life+1)
		fmt.Fprintf(w, `{"access_token":"%s.%s.","expires_in":%d}`, encode([]byte(`{"alg":"none"}`)), encode(claims), life)
	})}
}

func (b *broker) newBed(t *testing.T) *testbed.Bed {
	t.Helper()
	return testbed.NewOn(t, []string{b.plain}, "")
}

// documented is the rows of the first table below a heading of docs/kafka.md, with a bed's names in them.
func documented(bed *testbed.Bed, heading string) (rows [][]string) {
	bed.T.Helper()
	page, err := os.ReadFile(filepath.Join(testbed.Root(), "docs", "kafka.md"))
	require.NoError(bed.T, err)
	_, section, _ := strings.Cut(string(page), "## "+heading+"\n")
	_, table, _ := strings.Cut(section, "---|\n")
	table, _, _ = strings.Cut(table, "\n\n")
	names := strings.NewReplacer("<group>", bed.Group, "`PostPublicationEvents", bed.ContentTopic, "`PostConceptAnnotations",
		bed.AnnotationsTopic,
		"`CombinedPostPublicationEvents", bed.CombinedTopic, "`ForcedCombinedPostPublicationEvents", bed.ForcedTopic, "`", "")
	for line := range strings.Lines(names.Replace(table)) {
		rows = append(rows, strings.Split(strings.Trim(line, "| \n"), " | "))
	}
	require.NotEmpty(bed.T, rows)
	return rows
}

// allow gives the user the documented ACLs, but for one operation.
func allow(bed *testbed.Bed, without string) {
	bed.T.Helper()
	for _, row := range documented(bed, "ACLs") {
		pattern, err := kmsg.ParseACLResourcePatternType(row[2])
		require.NoError(bed.T, err)
		var operations []kadm.ACLOperation
		for name := range strings.SplitSeq(row[3], ", ") {
			operation, err := kmsg.ParseACLOperation(name)
			if require.NoError(bed.T, err); name != without {
				operations = append(operations, operation)
			}
		}
		acls := kadm.NewACLs().Allow("User:" + user).ResourcePatternType(pattern).Operations(operations...)
		if row[0] == "Group" {
			acls.Groups(row[1])
		} else {
			acls.Topics(row[1])
		}
		results, err := bed.Admin.CreateACLs(bed.T.Context(), acls)
		require.NoError(bed.T, err)
		for _, result := range results {
			require.NoError(bed.T, result.Err)
		}
	}
}

type topic struct {
	name       string
	partitions int
	settings   map[string]*string
}

func documentedTopics(bed *testbed.Bed) (topics []topic) {
	bed.T.Helper()
	for _, row := range documented(bed, "Topics") {
		partitions, err := strconv.Atoi(row[1])
		require.NoError(bed.T, err)
		settings := map[string]*string{}
		for setting := range strings.FieldsSeq(row[2]) {
			name, value, _ := strings.Cut(setting, "=")
			settings[name] = &value
		}
		topics = append(topics, topic{row[0], partitions, settings})
	}
	return topics
}
