package config_test

import (
	"testing"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/config"
	"post-publication-combiner/model"
)

func read(env map[string]string) (*config.Config, error) {
	c := new(config.Config)
	if err := config.Read(config.Environment(func(name string) string { return env[name] }), c.Settings()); err != nil {
		return nil, err
	}
	return c, c.Validate()
}

func TestDefaultsAreTheOriginalServices(t *testing.T) {
	c, err := read(map[string]string{"PORT": "", "KAFKA_ADDR": " "})
	require.NoError(t, err)
	assert.Equal(t, 8080, c.Port)
	assert.Equal(t, []string{"kafka:9092"}, c.Kafka.Brokers)
	assert.Equal(t, []string{"Article", "Video", "MediaResource", "Audio", ""}, c.ContentTypes)
	assert.Equal(t, "content-post-publication-combiner-work", c.Kafka.WorkTopic())
	assert.Equal(t, "/internalcontent/{uuid}?unrollContent=true", c.Internal.Endpoint)
}

func TestSettingsAreReadAsPeopleWriteThem(t *testing.T) {
	c, err := read(map[string]string{
		"WHITELISTED_CONTENT_TYPES": " Article, ,Video\r\n", "KAFKA_ADDR": "a:1, b:2,", "LOG_LEVEL": "Warn", "UPSTREAM_TIMEOUT": "1 min",
		"API_KEYS": "ops: s1 , audit:s2:READ", "FORCE_REQUIRES_KEY": "No", "DEPENDENCY_PATHS": `items = items.#(type=="a")#.uuid`,
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"Article", "", "Video"}, c.ContentTypes)
	assert.Equal(t, []string{"a:1", "b:2"}, c.Kafka.Brokers)
	assert.Equal(t, logrus.WarnLevel, c.LogLevel)
	assert.Equal(t, time.Minute, c.UpstreamTimeout)
	assert.Equal(t, []config.Key{{Name: "ops", Secret: "s1"}, {Name: "audit", Secret: "s2", Scope: config.ReadOnly}}, c.Keys)
	assert.Equal(t, new(false), c.ForceRequiresKey)
	assert.Equal(t, []model.DependencyPath{{Group: "items", Path: `items.#(type=="a")#.uuid`}}, c.DependencyPaths)
}

func TestSigningInWithAWSNeedsARegionAndImpliesTLS(t *testing.T) {
	_, err := read(map[string]string{"KAFKA_SASL_MECHANISM": "aws_msk_iam"})
	require.ErrorContains(t, err, "KAFKA_AWS_REGION")
	c, err := read(map[string]string{"KAFKA_SASL_MECHANISM": "aws_msk_iam", "KAFKA_AWS_REGION": "eu-west-1"})
	require.NoError(t, err)
	assert.NotNil(t, c.Kafka.TLS)
}

func TestABadSettingIsNamedAndItsSecretIsNot(t *testing.T) {
	for name, value := range map[string]string{
		"PORT": "65536", "LOG_LEVEL": "loud", "KAFKA_ADDR": "user:hunter2@host", "MAX_CONCURRENCY": "0", "UPSTREAM_TIMEOUT": "-1s",
		"API_KEYS": "hunter2", "DATABASE_URL": "mysql://user:hunter2@host", "DOCUMENT_STORE_BASE_URL": "http://user:hunter2@",
		"DOCUMENT_STORE_API_ENDPOINT": "/content", "DEPENDENCY_PATHS": "mainImage", "SCHEMAS_DIR": t.TempDir() + "/absent",
		"OPEN_POLICY_AGENT_ADDRESS": "http://127.0.0.1:1", "KAFKA_COMBINED_TOPIC_NAME": "PostPublicationEvents",
		"KAFKA_CONSUMER_GROUP": "a b",
		"KAFKA_SASL_PASSWORD":  "hunter2", "KAFKA_SASL_MECHANISM": "GSSAPI", "KAFKA_TLS_CA_FILE": t.TempDir() + "/absent",
		"ADOPT_DATABASE":                   "perhaps",
		"KAFKA_FORCED_COMBINED_TOPIC_NAME": "CombinedPostPublicationEvents", "KAFKA_METADATA_TOPIC_NAME": "PostPublicationEvents",
		"KAFKA_CONTENT_TOPIC_NAME": "content-post-publication-combiner-work", "KAFKA_OAUTH_TOKEN_URL": "http://127.0.0.1:1",
		"KAFKA_OAUTH_EXTENSIONS": "hunter2",
	} {
		_, err := read(map[string]string{name: value})
		require.ErrorContains(t, err, name)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestNoPublicTopicMayBeThatOfTheTakedowns(t *testing.T) {
	_, err := read(map[string]string{"KAFKA_CONSUMER_GROUP": "news", "KAFKA_COMBINED_TOPIC_NAME": "news-takedowns"})
	require.ErrorContains(t, err, "KAFKA_COMBINED_TOPIC_NAME and the takedowns' topic")
}
