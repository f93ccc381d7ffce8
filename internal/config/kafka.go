package config

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"

	"post-publication-combiner/internal/stream"
)

// Kafka is the brokers, topics and credentials.
type Kafka struct {
	stream.Connection
	Group, ClusterARN string
	ContentTopic      string
	MetadataTopic     string
	CombinedTopic     string
	ForcedTopic       string
	LagTolerance      int

	useTLS                    bool
	caFile, certFile, keyFile string
}

// Own returns the name of one of the service's own topics or consumer groups.
func (k *Kafka) Own(purpose string) string { return k.Group + "-" + purpose }

// WorkTopic returns the work topic's name, which is also the name of the group that reads the topic.
func (k *Kafka) WorkTopic() string { return k.Own("work") }

// DeadLetterTopic returns the name of the topic for records that cannot be parsed.
func (k *Kafka) DeadLetterTopic() string { return k.Own("dead-letters") }

// TakedownsTopic returns the name of the topic for the history of takedowns. The service also runs without this topic.
func (k *Kafka) TakedownsTopic() string { return k.Own("takedowns") }

// Topics lists the topics that the service cannot run without.
func (k *Kafka) Topics() []string {
	return []string{k.ContentTopic, k.MetadataTopic, k.CombinedTopic, k.ForcedTopic, k.WorkTopic(), k.DeadLetterTopic()}
}

func (k *Kafka) settings() []Setting {
	return []Setting{
		{"kafkaAddress", "KAFKA_ADDR", "kafka:9092", "brokers, as host:port", Each(k.addBroker)},
		{"kafkaConsumerGroupID", "KAFKA_CONSUMER_GROUP", "content-post-publication-combiner",
			"intake's group, and the prefix of the service's own topics and groups", topicName(&k.Group)},
		{"kafkaClusterArn", "KAFKA_CLUSTER_ARN", "", "accepted, and has no effect", Text(&k.ClusterARN)},
		{"contentTopic", "KAFKA_CONTENT_TOPIC_NAME", "PostPublicationEvents", "topic of content events", topicName(&k.ContentTopic)},
		{"metadataTopic", "KAFKA_METADATA_TOPIC_NAME", "PostConceptAnnotations", "topic of annotations events",
			topicName(&k.MetadataTopic)},
		{"combinedTopic", "KAFKA_COMBINED_TOPIC_NAME", "CombinedPostPublicationEvents", "topic of combined messages",
			topicName(&k.CombinedTopic)},
		{"forcedCombinedTopic", "KAFKA_FORCED_COMBINED_TOPIC_NAME", "ForcedCombinedPostPublicationEvents",
			"topic of forced and reindexed messages", topicName(&k.ForcedTopic)},
		{"consumerLagTolerance", "KAFKA_LAG_TOLERANCE", "120", "events that may wait for each partition before the health check fails",
			Int(&k.LagTolerance, 0, math.MaxInt32)},
		{"kafkaTLS", "KAFKA_TLS", "false", "connect with TLS; implied by any of the TLS files", Bool(&k.useTLS)},
		{"kafkaTLSCAFile", "KAFKA_TLS_CA_FILE", "", "PEM certificates to trust, in place of the system's", Text(&k.caFile)},
		{"kafkaTLSCertFile", "KAFKA_TLS_CERT_FILE", "", "PEM client certificate, for mutual TLS", Text(&k.certFile)},
		{"kafkaTLSKeyFile", "KAFKA_TLS_KEY_FILE", "", "its PEM private key", Text(&k.keyFile)},
		{"kafkaSASLMechanism", "KAFKA_SASL_MECHANISM", "", "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM",
			Value{Set: k.setMechanism}},
		{"kafkaSASLUsername", "KAFKA_SASL_USERNAME", "", "SASL user, or OAuth client ID", Text(&k.Username)},
		{"kafkaSASLPassword", "KAFKA_SASL_PASSWORD", "", "SASL password, or OAuth client secret", Text(&k.Password)},
		{"kafkaOAuthTokenURL", "KAFKA_OAUTH_TOKEN_URL", "", "token endpoint, for OAUTHBEARER", HTTP(&k.OAuth.TokenURL)},
		{"kafkaOAuthScopes", "KAFKA_OAUTH_SCOPES", "", "scopes to ask it for", Each(k.addScope)},
		{"kafkaOAuthExtensions", "KAFKA_OAUTH_EXTENSIONS", "", "SASL extensions for the broker, as name=value", Each(k.addExtension)},
		{"kafkaAWSRegion", "KAFKA_AWS_REGION", "", "the cluster's region, for AWS_MSK_IAM", Text(&k.AWSRegion)},
	}
}

func (k *Kafka) addBroker(entry string) error {
	host, port, err := net.SplitHostPort(entry)
	if err != nil || host == "" || Int(new(int), 1, math.MaxUint16).Set(port) != nil {
		return fmt.Errorf("broker %d is not host:port", len(k.Brokers)+1)
	}
	k.Brokers = append(k.Brokers, entry)
	return nil
}

// legalName matches a topic's or a group's name. Its length leaves room for a suffix within Kafka's limit of 249 characters.
var legalName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,230}$`)

func topicName(into *string) Value {
	return Value{Set: func(text string) error {
		*into = text
		if !legalName.MatchString(text) {
			return fmt.Errorf("%q is not a name of up to 230 letters, digits, dots, underscores and hyphens", text)
		}
		return nil
	}}
}

func (k *Kafka) setMechanism(text string) error {
	k.Mechanism = strings.ToUpper(text)
	if !slices.Contains(stream.Mechanisms(), k.Mechanism) {
		return fmt.Errorf("%q is not one of %s", text, strings.Join(stream.Mechanisms(), ", "))
	}
	return nil
}

func (k *Kafka) addScope(entry string) error {
	k.OAuth.Scopes = append(k.OAuth.Scopes, entry)
	return nil
}

var saslExtension = regexp.MustCompile(`^([a-zA-Z]+) *= *([ -~]+)$`)

func (k *Kafka) addExtension(entry string) error {
	parts := saslExtension.FindStringSubmatch(entry)
	if parts == nil || parts[1] == "auth" {
		return fmt.Errorf("extension %d is not name=value, with a name of letters other than auth", len(k.OAuth.Extensions)+1)
	}
	k.OAuth.Extensions = append(k.OAuth.Extensions, parts[1]+"="+parts[2])
	return nil
}

func (k *Kafka) validate() error {
	if err := cmp.Or(k.validateTopics(), k.validateSASL()); err != nil {
		return err
	}
	impliesTLS := k.caFile != "" || k.certFile != "" || k.Mechanism == stream.MSKIAM
	switch {
	case len(k.Brokers) == 0:
		return errors.New("KAFKA_ADDR names no broker")
	case (k.certFile == "") != (k.keyFile == ""):
		return errors.New("KAFKA_TLS_CERT_FILE and KAFKA_TLS_KEY_FILE must be set together")
	case k.useTLS || impliesTLS:
		return k.loadTLS()
	}
	return nil
}

// validateTopics refuses one topic in two roles. The service would read its own messages, mistake one kind of event for the other, or let a
// forced message land after a newer message.
func (k *Kafka) validateTopics() error {
	settings := []string{
		"KAFKA_CONTENT_TOPIC_NAME", "KAFKA_METADATA_TOPIC_NAME", "KAFKA_COMBINED_TOPIC_NAME", "KAFKA_FORCED_COMBINED_TOPIC_NAME",
		"the work topic of KAFKA_CONSUMER_GROUP", "the dead-letter topic of KAFKA_CONSUMER_GROUP",
		"the takedowns' topic of KAFKA_CONSUMER_GROUP",
	}
	topics := append(k.Topics(), k.TakedownsTopic())
	for i, setting := range settings {
		if first := slices.Index(topics, topics[i]); first < i {
			return fmt.Errorf("%s and %s are both %s, and each needs a topic of its own", settings[first], setting, topics[i])
		}
	}
	return nil
}

func (k *Kafka) validateSASL() error {
	iam := k.Mechanism == stream.MSKIAM
	needsCredentials := k.Mechanism != "" && !iam
	hasCredentials := k.Username != "" || k.Password != ""
	switch {
	case iam && (k.AWSRegion == "" || hasCredentials):
		return errors.New(
			"KAFKA_SASL_MECHANISM=AWS_MSK_IAM needs KAFKA_AWS_REGION, and takes no KAFKA_SASL_USERNAME or KAFKA_SASL_PASSWORD")
	case needsCredentials != (k.Username != "") || needsCredentials != (k.Password != ""):
		return errors.New("KAFKA_SASL_MECHANISM, KAFKA_SASL_USERNAME and KAFKA_SASL_PASSWORD must be set together")
	case (k.Mechanism == stream.OAuthBearer) != (k.OAuth.TokenURL != ""):
		return errors.New("KAFKA_SASL_MECHANISM=OAUTHBEARER and KAFKA_OAUTH_TOKEN_URL must be set together")
	}
	return nil
}

func (k *Kafka) loadTLS() error {
	k.TLS = &tls.Config{MinVersion: tls.VersionTLS12}
	if k.caFile != "" {
		pem, err := os.ReadFile(k.caFile)
		if err != nil {
			return fmt.Errorf("KAFKA_TLS_CA_FILE: %w", err)
		}
		k.TLS.RootCAs = x509.NewCertPool()
		found := k.TLS.RootCAs.AppendCertsFromPEM(pem)
		if !found {
			return fmt.Errorf("KAFKA_TLS_CA_FILE: %s has no PEM certificate", k.caFile)
		}
	}
	if k.certFile == "" {
		return nil
	}
	// Each connection reads the files again, so a renewed certificate needs no restart.
	k.TLS.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(k.certFile, k.keyFile)
		if err != nil {
			return nil, fmt.Errorf("KAFKA_TLS_CERT_FILE and KAFKA_TLS_KEY_FILE: %w", err)
		}
		return &pair, nil
	}
	_, err := k.TLS.GetClientCertificate(nil)
	return err
}
