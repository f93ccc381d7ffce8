# More than one needs DATABASE_URL, and S3 for the buckets that the OUTPUTS use.
replicaCount: 1

image:
  repository: post-publication-combiner
  tag: "" # The chart's appVersion by default.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Any of the service's settings. Those that hold a secret go into a Secret, and the rest into a ConfigMap.
env: {}
#  KAFKA_ADDR: kafka:9092
#  DOCUMENT_STORE_BASE_URL: http://document-store-api:8080
#  PUBLIC_PORT: 8081
#  SITE_URL: https://www.example.com
#  CONTENT_STORE: builtin # In place of the upstream services. The database then has the only copy of the documents.

# Settings from a Secret or ConfigMap of your own. They come before env.
envValueFrom: {}
#  DATABASE_URL:
#    secretKeyRef: {name: combiner-postgres, key: uri}

# The volume for SQLite and for buckets that are not on S3. It is made only where one of them needs it,
# and outlives the release.
persistence:
  enabled: true
  existingClaim: ""
  storageClass: ""
  size: 10Gi

service:
  name: "" # Names every object. It follows from the release's name by default.
  type: ClusterIP
  port: 8080
  annotations: {}
  serviceAccountName: "" # An account that exists, such as one with a role for S3 or Amazon MSK.

# With env.PUBLIC_PORT, a second Service, <name>-public, has only the outputs' public routes.
publicService:
  type: ClusterIP
  port: 80
  annotations: {}

# An Ingress for that Service, and for no other. It needs env.PUBLIC_PORT.
ingress:
  enabled: false
  className: ""
  host: "" # That of env.SITE_URL by default.
  tlsSecretName: ""
  annotations: {}

# The service keeps itself within 256Mi. With another limit, set env.GOMEMLIMIT to three quarters of it.
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 256Mi}

# 5 s for the Service to stop sending requests, up to 20 s to drain, and 5 s to spare.
terminationGracePeriodSeconds: 30

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# An Open Policy Agent on the pod's loopback. It needs policies, or args that load a bundle, and both rule paths in env.
openPolicyAgentSidecar:
  enabled: false
  name: open-policy-agent
  repository: openpolicyagent/opa
  tag: 1.17.0
  pullPolicy: IfNotPresent
  policies: {} # Rego by name: --set-file openPolicyAgentSidecar.policies.ingest=policy/ingest.rego
  args: []
  env: []
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 256Mi}

# These two need the Prometheus Operator. The labels are those by which your Prometheus selects them.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  runbookURL: docs/runbook.md
  labels: {}

# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
securityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}

# For Kafka's certificates, SCHEMAS_DIR and PRESENTERS_DIR.
extraVolumes: []
extraVolumeMounts: []

podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {} # By default, replicas prefer different nodes.
