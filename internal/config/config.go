package config

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"post-publication-combiner/model"
)

// Config is everything but the outputs' own settings.
type Config struct {
	Host string
	Port int
	// PublicPort is nil without a listener for the public routes alone.
	PublicPort    *int
	PanicGuide    string
	TraceEndpoint string
	LogLevel      logrus.Level
	Keys          []Key
	// ForceRequiresKey is nil where it was not given. A key is then required if an output has public routes.
	ForceRequiresKey *bool

	Kafka Kafka

	DataDir, DatabaseURL string
	AdoptDatabase        bool
	AdoptEmptyStore      bool

	// BuiltinStore keeps the documents in the database, in place of the three services.
	BuiltinStore                 bool
	Store, Internal, Collections Upstream
	Policy                       Policy
	UpstreamTimeout              time.Duration
	MaxConcurrency               int

	ContentTypes, Origins []string
	// TypesGiven is unset where ContentTypes has its default.
	TypesGiven      bool
	DependencyPaths []model.DependencyPath
	SchemasDir      string
	AuditRate       float64
}

// Upstream is a service with one document for each UUID.
type Upstream struct{ BaseURL, Endpoint string }

// Policy is an Open Policy Agent. Its address is empty where there is none.
type Policy struct{ Address, ContentPath, MetadataPath string }

// Settings lists the settings, bound to c. Call Validate once they are read.
func (c *Config) Settings() []Setting {
	return append([]Setting{
		{"listenHost", "LISTEN_HOST", "", "address to listen on; all interfaces by default", Text(&c.Host)},
		{"port", "PORT", "8080", "port to listen on", Int(&c.Port, 0, math.MaxUint16)},
		{"publicPort", "PUBLIC_PORT", "", "a second port, which has only the outputs' public routes", Value{Set: c.setPublicPort}},
		{"panicGuideURL", "PANIC_GUIDE_URL", "https://runbooks.ftops.tech/post-publication-combiner",
			"address of your runbook, for the health checks", HTTP(&c.PanicGuide)},
		{"logLevel", "LOG_LEVEL", "INFO", "DEBUG, INFO, WARN or ERROR", Value{Set: c.setLogLevel}},
		{"otlpEndpoint", "OTEL_EXPORTER_OTLP_ENDPOINT", "", "address of an OpenTelemetry collector that takes traces over HTTP",
			HTTP(&c.TraceEndpoint)},
		{"apiKeys", "API_KEYS", "", "keys for /admin, /preview and /console: name:secret, which :read, :publish or :consume may follow",
			Each(c.addKey)},
		{"forceRequiresKey", "FORCE_REQUIRES_KEY", "", "ask for a key on POST /{uuid}; on by default with a public output",
			Value{Switch: true, Set: c.setForceRequiresKey}},

		{"dataDir", "DATA_DIR", "./data", "folder of the SQLite database and the default buckets", Text(&c.DataDir)},
		{"databaseURL", "DATABASE_URL", "", "PostgreSQL in place of SQLite; needed for more than one replica",
			URL(&c.DatabaseURL, "postgres", "postgresql")},
		{"adoptDatabase", "ADOPT_DATABASE", "false", "make this database the group's own, and reindex everything", Bool(&c.AdoptDatabase)},
		{"adoptEmptyStore", "ADOPT_EMPTY_STORE", "false", "adopt it although it lacks the built-in store's documents",
			Bool(&c.AdoptEmptyStore)},

		{"contentStore", "CONTENT_STORE", "external", "external, or builtin to keep documents in the service's own database",
			Value{Set: c.setContentStore}},
		{"docStoreApiBaseURL", "DOCUMENT_STORE_BASE_URL", "http://localhost:8080/__document-store-api", "address of the document store",
			HTTP(&c.Store.BaseURL)},
		{"docStoreApiEndpoint", "DOCUMENT_STORE_API_ENDPOINT", "/content/{uuid}", "its path for one document", endpoint(&c.Store)},
		{"internalContentApiBaseURL", "INTERNAL_CONTENT_API_BASE_URL", "http://localhost:8080/__internal-content-api",
			"address of internal-content-api", HTTP(&c.Internal.BaseURL)},
		{"internalContentApiEndpoint", "INTERNAL_CONTENT_API_ENDPOINT", "/internalcontent/{uuid}?unrollContent=true",
			"its path for one document", endpoint(&c.Internal)},
		{"contentCollectionRWBaseURL", "CONTENT_COLLECTION_RW_BASE_URL", "http://localhost:8080/__content-collection-rw-neo4j",
			"address of the collections service", HTTP(&c.Collections.BaseURL)},
		{"contentCollectionRWEndpoint", "CONTENT_COLLECTION_RW_ENDPOINT", "/content-collection/content-package/{uuid}",
			"its path for one collection", endpoint(&c.Collections)},
		{"openPolicyAgentAddress", "OPEN_POLICY_AGENT_ADDRESS", "", "address of the policy agent; without one, nothing is skipped",
			HTTP(&c.Policy.Address)},
		{"opaKafkaIngestContentPolicyPath", "OPEN_POLICY_AGENT_KAFKA_INGEST_CONTENT_PATH", "", "the rule that judges an event",
			Text(&c.Policy.ContentPath)},
		{"opaKafkaIngestMetadataPolicyPath", "OPEN_POLICY_AGENT_KAFKA_INGEST_METADATA_PATH", "", "the rule that judges a document",
			Text(&c.Policy.MetadataPath)},
		{"upstreamTimeout", "UPSTREAM_TIMEOUT", "20s", "time-out of one upstream request", Duration(&c.UpstreamTimeout)},
		{"maxConcurrency", "MAX_CONCURRENCY", "256", "most requests in flight to each upstream service", Int(&c.MaxConcurrency, 1, 10_000)},

		{"whitelistedContentTypes", contentTypes, "Article,Video,MediaResource,Audio,",
			"types that are sent; an empty entry is content with no type", List(&c.ContentTypes)},
		{"whitelistedMetadataOriginSystemHeaders", "WHITELISTED_METADATA_ORIGIN_SYSTEM_HEADERS",
			"http://cmdb.ft.com/systems/pac,http://cmdb.ft.com/systems/next-video-editor", "sources whose annotations events are accepted",
			List(&c.Origins)},
		{"dependencyPaths", "DEPENDENCY_PATHS", "", "group=path pairs that find dependencies in content that declares none",
			Each(c.addDependencyPath)},
		{"schemasDir", "SCHEMAS_DIR", "", "folder with backend/<type>.json and frontend/<type>.json", Folder(&c.SchemasDir)},
		{"auditRate", "AUDIT_RATE", "5", "documents a second that the audit checks in the background; 0 is off",
			Value{Set: c.setAuditRate}},
	}, c.Kafka.settings()...)
}

const contentTypes = "WHITELISTED_CONTENT_TYPES"

// NoteGiven sets TypesGiven, since the built-in store accepts every type unless the list was given.
func (c *Config) NoteGiven(source Source) {
	for _, setting := range c.Settings() {
		if setting.Env == contentTypes {
			_, c.TypesGiven = source(setting)
		}
	}
}

// Validate checks the settings against each other.
func (c *Config) Validate() error {
	problems := c.Kafka.validate()
	if c.Policy.Address != "" && c.Policy.ContentPath == "" {
		problems = errors.Join(problems,
			errors.New("OPEN_POLICY_AGENT_KAFKA_INGEST_CONTENT_PATH is required with OPEN_POLICY_AGENT_ADDRESS"))
	}
	if c.Policy.Address != "" && c.Policy.MetadataPath == "" {
		problems = errors.Join(problems,
			errors.New("OPEN_POLICY_AGENT_KAFKA_INGEST_METADATA_PATH is required with OPEN_POLICY_AGENT_ADDRESS"))
	}
	if c.PublicPort != nil && *c.PublicPort == c.Port && c.Port != 0 {
		problems = errors.Join(problems, errors.New("PUBLIC_PORT must differ from PORT"))
	}
	return problems
}

func endpoint(u *Upstream) Value {
	return WithUUID(Value{Set: func(text string) error {
		u.Endpoint = "/" + strings.TrimPrefix(text, "/")
		return nil
	}})
}

func (c *Config) setContentStore(text string) error {
	word := strings.ReplaceAll(strings.ToLower(text), "-", "")
	if word != "external" && word != "builtin" {
		return fmt.Errorf("%q is neither external nor builtin", text)
	}
	c.BuiltinStore = word == "builtin"
	return nil
}

func (c *Config) setLogLevel(text string) (err error) {
	c.LogLevel, err = logrus.ParseLevel(text)
	if err != nil {
		return fmt.Errorf("%q is not DEBUG, INFO, WARN or ERROR", text)
	}
	return nil
}

func (c *Config) setPublicPort(text string) error {
	c.PublicPort = new(int)
	return Int(c.PublicPort, 0, math.MaxUint16).Set(text)
}

func (c *Config) setAuditRate(text string) (err error) {
	c.AuditRate, err = strconv.ParseFloat(text, 64)
	inRange := c.AuditRate >= 0 && c.AuditRate <= 1000 // NaN is not.
	if err != nil || !inRange {
		return fmt.Errorf("%q is not a number from 0 to 1000", text)
	}
	return nil
}

func (c *Config) setForceRequiresKey(text string) error {
	c.ForceRequiresKey = new(bool)
	return Bool(c.ForceRequiresKey).Set(text)
}

func (c *Config) addDependencyPath(entry string) error {
	group, path, _ := strings.Cut(entry, "=")
	group, path = strings.TrimSpace(group), strings.TrimSpace(path)
	if group == "" || path == "" {
		return fmt.Errorf("%q is not a group=path pair, such as items=items.#.uuid", entry)
	}
	c.DependencyPaths = append(c.DependencyPaths, model.DependencyPath{Group: group, Path: path})
	return nil
}
