package security

import (
	"maps"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/outputs/snapshots"
	"post-publication-combiner/test/newsroom"
	"post-publication-combiner/test/testbed"
)

func merged(parts ...testbed.Env) testbed.Env {
	env := testbed.Env{}
	for _, part := range parts {
		maps.Copy(env, part)
	}
	return env
}

func at(address string) testbed.Env { return testbed.Env{"KAFKA_ADDR": address} }

func trusting(c *certificate) testbed.Env { return testbed.Env{"KAFKA_TLS_CA_FILE": c.file} }

func presenting(c *certificate) testbed.Env {
	return testbed.Env{"KAFKA_TLS_CERT_FILE": c.file, "KAFKA_TLS_KEY_FILE": c.keyFile}
}

func sasl(mechanism, password string) testbed.Env {
	return testbed.Env{"KAFKA_SASL_MECHANISM": mechanism, "KAFKA_SASL_USERNAME": user, "KAFKA_SASL_PASSWORD": password}
}

func TestKafkaSecurity(t *testing.T) {
	t.Parallel()
	b := startBroker(t)
	trust, stranger := trusting(b.authority), issue(t, "stranger", nil)
	// The subtests mostly wait, so they all run at once, whatever -parallel says.
	var running sync.WaitGroup
	defer running.Wait()
	run := func(name string, test func(*testing.T)) { running.Go(func() { t.Run(name, test) }) }

	for name, env := range map[string]testbed.Env{
		"TLS":                    merged(at(b.tls), trust),
		"mutual TLS":             merged(at(b.mutual), trust, presenting(issue(t, user, b.authority))),
		"PLAIN":                  merged(at(b.sasl), sasl("plain", password)),
		"PLAIN over TLS":         merged(at(b.saslTLS), trust, sasl("PLAIN", password)),
		"SCRAM-SHA-256":          merged(at(b.sasl), sasl("SCRAM-SHA-256", password)),
		"SCRAM-SHA-512 over TLS": merged(at(b.saslTLS), trust, sasl("scram-sha-512", password)),
	} {
		run("everything works with the documented ACLs and "+name, func(t *testing.T) { everythingWorks(t, b.newBed(t), env) })
	}

	for name, wrong := range map[string]struct {
		env   testbed.Env
		cause string
	}{
		"a wrong PLAIN password":     {merged(at(b.saslTLS), trust, sasl("PLAIN", "wrong-"+password)), "SASL Authentication Failed"},
		"a wrong SCRAM password":     {merged(at(b.sasl), sasl("SCRAM-SHA-256", "wrong-"+password)), "SASL Authentication Failed"},
		"a mechanism that is off":    {merged(at(b.sasl), sasl("SCRAM-SHA-512", password)), "Unsupported SASL Mechanism"},
		"no SASL":                    {at(b.sasl), "KAFKA_SASL_MECHANISM"},
		"SASL where there is none":   {merged(at(b.plain), sasl("PLAIN", password)), "KAFKA_SASL_MECHANISM"},
		"no TLS":                     {at(b.tls), "KAFKA_TLS"},
		"TLS where there is none":    {merged(at(b.plain), trust), "KAFKA_TLS"},
		"the system's authorities":   {merged(at(b.tls), testbed.Env{"KAFKA_TLS": "true"}), "certificate signed by unknown authority"},
		"another authority":          {merged(at(b.tls), trusting(stranger)), "certificate signed by unknown authority"},
		"another host name":          {merged(at(strings.Replace(b.tls, "127.0.0.1", "localhost", 1)), trust), "wanted to match localhost"},
		"no client certificate":      {merged(at(b.mutual), trust), "KAFKA_TLS_CERT_FILE"},
		"a stranger's certificate":   {merged(at(b.mutual), trust, presenting(issue(t, user, stranger))), "KAFKA_TLS_CERT_FILE"},
		"a user who is given no ACL": {merged(at(b.sasl), sasl("PLAIN", password)), "Topic Authorization Failed"},
	} {
		run("health gives the cause with "+name, func(t *testing.T) {
			replica := b.newBed(t).Start(wrong.env)
			awaitCause(t, replica, wrong.cause)
			assert.Equal(t, http.StatusServiceUnavailable, replica.Get("/__gtg").Status)
			assertNoSecret(t, replica)
		})
	}

	run("OAUTHBEARER outlasts its tokens and the broker's sessions", func(t *testing.T) {
		var issued atomic.Int64
		bed := b.newBed(t)
		env := merged(at(b.sasl), sasl("oauthbearer", password), tokenEndpoint(bed, &issued))
		everythingWorks(t, bed, env)
		replica, before := bed.Start(env), issued.Load()
		for revision := 2; issued.Load() < before+4; revision++ {
			bed.Await(bed.Publish(testbed.Article(1, revision)))
		}
		assert.NotContains(t, replica.Log(), "EOF", "the broker has ended no session")
	})

	run("health gives the cause with a wrong client secret", func(t *testing.T) {
		bed := b.newBed(t)
		replica := bed.Start(merged(at(b.sasl), sasl("OAUTHBEARER", "wrong-"+password), tokenEndpoint(bed, new(atomic.Int64))))
		awaitCause(t, replica, "invalid_client")
		assertNoSecret(t, replica)
	})

	run("without Create it says so, and goes on once the documented topics exist", func(t *testing.T) {
		bed := b.newBed(t)
		allow(bed, "Create")
		replica := bed.Start(merged(at(b.sasl), sasl("PLAIN", password)))
		bed.Eventually("the refusal to be logged", func() bool {
			return strings.Contains(replica.Log(), "creating topic "+bed.WorkTopic())
		})
		awaitCause(t, replica, bed.WorkTopic())
		for _, topic := range documentedTopics(bed) {
			_, err := bed.Admin.CreateTopic(t.Context(), int32(topic.partitions), 1, topic.settings, topic.name)
			require.NoError(t, err)
		}
		bed.Await(bed.Publish(testbed.Article(1, 1)))
	})

	run("a renewed client certificate needs no restart", func(t *testing.T) {
		bed, old, renewed := b.newBed(t), issue(t, user, stranger), issue(t, user, b.authority)
		allow(bed, "")
		replica := bed.Start(merged(at(b.mutual), trust, presenting(old)))
		awaitCause(t, replica, "KAFKA_TLS_CERT_FILE")
		require.NoError(t, os.Rename(renewed.file, old.file))
		require.NoError(t, os.Rename(renewed.keyFile, old.keyFile))
		bed.Await(bed.Publish(testbed.Article(1, 1)))
	})
}

// everythingWorks goes through each kind of request that the service makes of Kafka.
func everythingWorks(t *testing.T, bed *testbed.Bed, env testbed.Env) {
	allow(bed, "")
	replica, id := bed.Start(merged(env, testbed.Env{"OUTPUTS": "snapshots"}), snapshots.New()), string(testbed.ID(1))
	bed.Send(newsroom.Event{Topic: bed.ContentTopic, Value: []byte("no event")})
	bed.Await(bed.Publish(testbed.Article(1, 1)))
	bed.Await(bed.Annotate(testbed.ID(1), "Tides"))
	assert.Equal(t, http.StatusOK, replica.Admin(http.MethodPost, "/"+id, "").Status)
	replica.Idle()

	assert.NotEmpty(t, replica.Admin(http.MethodGet, "/admin/snapshots/"+id, "").Get("snapshots").Array())
	assert.Equal(t, "no event", replica.Admin(http.MethodGet, "/admin/dead-letters", "").Text("deadLetters.0.preview"))
	assert.Equal(t, id, replica.Admin(http.MethodGet, "/console/documents/"+id+"/message", "").Text("uuid"))
	assert.Equal(t, "1", replica.Admin(http.MethodGet, "/admin/status", "").Text("intakeMembers"))
	bed.Eventually("every check to pass", func() bool { return replica.Get("/__gtg").Status == http.StatusOK })
	assertNoSecret(t, replica)
	require.NoError(t, replica.Stop())

	for _, topic := range documentedTopics(bed) {
		ends, err := bed.Admin.ListEndOffsets(t.Context(), topic.name)
		require.NoError(t, err)
		assert.Len(t, ends[topic.name], topic.partitions)
		described, err := bed.Admin.DescribeTopicConfigs(t.Context(), topic.name)
		require.NoError(t, err)
		created := map[string]*string{}
		for _, setting := range described[0].Configs {
			if topic.settings[setting.Key] != nil {
				created[setting.Key] = setting.Value
			}
		}
		assert.Equal(t, topic.settings, created, "the service creates %s as it is documented", topic.name)
	}
}

func awaitCause(t *testing.T, replica *testbed.Replica, cause string) {
	t.Helper()
	testbed.Eventually(t, "the kafka check to say "+cause, func() bool {
		return strings.Contains(replica.Get("/__health").Text(`checks.#(id=="kafka").checkOutput`), cause)
	})
}

func assertNoSecret(t *testing.T, replica *testbed.Replica) {
	t.Helper()
	shown := string(replica.Get("/__health").Body) + string(replica.Admin(http.MethodGet, "/console", "").Body) + replica.Log()
	assert.NotContains(t, shown, "s3cret")
	assert.NotContains(t, shown, "PRIVATE KEY")
}
