replicaCount: 3
env:
  OUTPUTS: recipes, snapshots, pages, fronts
  PUBLIC_BUCKET_URL: s3://feed?region=eu-west-1
  BUCKET_URL: s3://private?region=eu-west-1
  API_KEYS: desk:first-secret
  KAFKA_SASL_PASSWORD: second-secret
  FASTLY_API_KEY: third-secret
  DRAFT_CONTENT_URL: https://drafts.example/{uuid}?api-key=fourth-secret
  KAFKA_TLS: true
  KAFKA_TLS_KEY_FILE: /kafka/tls.key
  OPEN_POLICY_AGENT_KAFKA_INGEST_CONTENT_PATH: ingest/content
  OPEN_POLICY_AGENT_KAFKA_INGEST_METADATA_PATH: ingest/metadata
envValueFrom:
  DATABASE_URL: {secretKeyRef: {name: postgres, key: uri}}
  KAFKA_ADDR: {configMapKeyRef: {name: platform, key: brokers}}
openPolicyAgentSidecar:
  enabled: true
  policies: {ingest: "package ingest\n\ncontent := {\"skip\": false}\n"}
  args: [--set=decision_logs.console=true]
  env: [{name: AWS_REGION, value: eu-west-1}]
serviceMonitor: {enabled: true, labels: {release: prometheus}}
prometheusRule: {enabled: true, runbookURL: "https://docs.example/runbook", labels: {release: prometheus}}
dashboard: {enabled: true}
extraVolumes: [{name: kafka, secret: {secretName: kafka-user}}]
extraVolumeMounts: [{name: kafka, mountPath: /kafka, readOnly: true}]
imagePullSecrets: [{name: registry}]
podAnnotations: {team: platform}
podLabels: {team: platform}
nodeSelector: {pool: delivery}
tolerations: [{key: delivery, operator: Exists}]
