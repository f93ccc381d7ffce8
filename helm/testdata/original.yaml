# Values in the shape that the original's chart takes, with some that this service has never read.
replicaCount: 1
service: {name: combiner, hasHealthcheck: "true", isResilient: "false", serviceAccountName: combiner-account}
image: {repository: example/combiner, pullPolicy: Always}
resources: {requests: {memory: 64Mi}, limits: {memory: 256Mi}}
openPolicyAgentSidecar: {enabled: true, args: [--set=bundles.ingest.resource=ingest.tar.gz], name: agent, repository: example/opa, tag: 1.2.3, pullPolicy: Always}
env:
  PORT: 9090
  KAFKA_CONSUMER_GROUP: combiner
  KAFKA_LAG_TOLERANCE: 1000000
  KAFKA_COMBINED_TOPIC_NAME: Combined
  KAFKA_CLUSTER_ARN:
  KAFKA_PROXY_CONTENT_CONSUMER_GROUP: unused
  DOCUMENT_STORE_BASE_URL: http://documents.example:8080
  DOCUMENT_STORE_API_ENDPOINT: /documents/{uuid}
  INTERNAL_CONTENT_API_ENDPOINT: "/internal/{uuid}?unrollContent=true"
  WHITELISTED_CONTENT_TYPES: "Article, Clip, ,"
  OPEN_POLICY_AGENT_ADDRESS: "http://localhost:8181"
  OPEN_POLICY_AGENT_KAFKA_INGEST_CONTENT_PATH: ingest/content
  OPEN_POLICY_AGENT_KAFKA_INGEST_METADATA_PATH: ingest/metadata
