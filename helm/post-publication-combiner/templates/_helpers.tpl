{{- define "combiner.name" -}}
{{- $derived := contains "combiner" .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) -}}
{{- .Values.service.name | default $derived | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- /* A Deployment's selector cannot change, and this is the original's. */}}
{{- define "combiner.selector" -}}
app: {{ include "combiner.name" . | quote }}
{{- end }}

{{- define "combiner.labels" -}}
{{ include "combiner.selector" . }}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- /* Ends inside the labels, so that a template can add its own. */}}
{{- define "combiner.metadata" -}}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "combiner.labels" . | nindent 2 }}
{{- end }}

{{- /* Helm reads every number as a float, which would print a million as 1e+06. */}}
{{- define "combiner.text" -}}
{{- kindIs "string" . | ternary . (toJson .) -}}
{{- end }}

{{- /* env as JSON with text values: with the chart's defaults, and without what is empty or in envValueFrom. */}}
{{- define "combiner.env" -}}
{{- $env := dict "PORT" "8080" "DATA_DIR" "/data" -}}
{{- if .Values.openPolicyAgentSidecar.enabled }}{{ $_ := set $env "OPEN_POLICY_AGENT_ADDRESS" "http://127.0.0.1:8181" }}{{ end -}}
{{- range $name, $value := .Values.env -}}
  {{- if not (kindIs "invalid" $value) -}}
    {{- with include "combiner.text" $value | trim }}{{ $_ := set $env $name . }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- range $name, $_ := .Values.envValueFrom }}{{ $_ := unset $env $name }}{{ end -}}
{{- toJson $env -}}
{{- end }}

{{- /* The part of env that holds secrets: by its name, or as a URL with a password or a key. */}}
{{- define "combiner.secrets" -}}
{{- $secrets := dict -}}
{{- range $name, $value := include "combiner.env" . | fromJson -}}
  {{- if or (regexMatch "^DATABASE_URL$|_KEYS$|API_KEY|ACCESS_KEY|PASSWORD|TOKEN$" $name) (regexMatch "(?i)://[^/]*@|[?&][a-z_-]*(key|token|secret)=" $value) -}}
    {{- $_ := set $secrets $name $value -}}
  {{- end -}}
{{- end -}}
{{- toJson $secrets -}}
{{- end }}

{{- /* What would have to be set for the pod to keep no state of its own. It is empty where it keeps none. */}}
{{- define "combiner.unshared" -}}
{{- $env := include "combiner.env" . | fromJson -}}
{{- $elsewhere := .Values.envValueFrom -}}
{{- $needs := list -}}
{{- if not (or $env.DATABASE_URL $elsewhere.DATABASE_URL) }}{{ $needs = append $needs "DATABASE_URL" }}{{ end -}}
{{- $outputs := $env.OUTPUTS | default "" | lower | nospace | splitList "," -}}
{{- $buckets := dict "recipes" "PUBLIC_BUCKET_URL" "snapshots" "BUCKET_URL" "fronts" "BUCKET_URL" -}}
{{- if has (get $env "PAGES_MIRROR" | lower) (list "true" "yes" "on" "1") }}{{ $_ := set $buckets "pages" "PUBLIC_BUCKET_URL" }}{{ end -}}
{{- range $output, $bucket := $buckets -}}
  {{- if and (has $output $outputs) (not (hasKey $elsewhere $bucket)) (not (get $env $bucket | lower | hasPrefix "s3://")) -}}
    {{- $needs = append $needs (printf "an s3:// %s for %s" $bucket $output) -}}
  {{- end -}}
{{- end -}}
{{- join ", and " $needs -}}
{{- end }}

{{- /* The Ingress's host, without a port. It is empty where neither value gives one. */}}
{{- define "combiner.publicHost" -}}
{{- $siteURL := get (include "combiner.env" . | fromJson) "SITE_URL" -}}
{{- .Values.ingress.host | default (urlParse $siteURL).hostname | lower -}}
{{- end }}

{{- /* Refuses values that would split or lose state, or leave the service waiting for ever. */}}
{{- define "combiner.validate" -}}
{{- $env := include "combiner.env" . | fromJson -}}
{{- range list "PORT" "PUBLIC_PORT" "DATA_DIR" "OUTPUTS" "PAGES_MIRROR" -}}
  {{- if hasKey $.Values.envValueFrom . }}{{ fail (printf "%s decides what the chart renders, so it belongs in env and not in envValueFrom" .) }}{{ end -}}
{{- end -}}
{{- if or (not (isAbs $env.DATA_DIR)) (has (clean $env.DATA_DIR) (list "/" "/tmp")) -}}
  {{- fail "env.DATA_DIR is where the volume is mounted, so it must be an absolute path of its own" -}}
{{- end -}}
{{- with include "combiner.unshared" . -}}
  {{- if gt (int $.Values.replicaCount) 1 }}{{ fail (printf "replicas would each keep their own state: replicaCount above 1 needs %s" .) }}{{ end -}}
  {{- if not $.Values.persistence.enabled }}{{ fail (printf "a restart would lose state: persistence.enabled=false needs %s" .) }}{{ end -}}
{{- end -}}
{{- range $name, $url := pick $env "BUCKET_URL" "PUBLIC_BUCKET_URL" -}}
  {{- if and (lower $url | hasPrefix "file:") (not (urlParse $url | pluck "path" | first | clean | hasPrefix (printf "%s/" (clean $env.DATA_DIR)))) -}}
    {{- fail (printf "a restart would lose state: env.%s is a folder outside the volume at %s" $name $env.DATA_DIR) -}}
  {{- end -}}
{{- end -}}
{{- with .Values.openPolicyAgentSidecar -}}
  {{- if and .enabled (not (or .policies .args)) }}{{ fail "openPolicyAgentSidecar needs policies, or args that load a bundle" }}{{ end -}}
{{- end -}}
{{- range list "OPEN_POLICY_AGENT_KAFKA_INGEST_CONTENT_PATH" "OPEN_POLICY_AGENT_KAFKA_INGEST_METADATA_PATH" -}}
  {{- if and $.Values.openPolicyAgentSidecar.enabled (not (or (hasKey $env .) (hasKey $.Values.envValueFrom .))) }}{{ fail (printf "openPolicyAgentSidecar needs env.%s" .) }}{{ end -}}
{{- end -}}
{{- $onLoopback := regexMatch `(?i)^[a-z]+://([^/]*@)?(localhost\.?|127(\.[0-9]+)+|0\.0\.0\.0|\[[0:]*1?\])([:/]|$)` (get $env "OPEN_POLICY_AGENT_ADDRESS") -}}
{{- if and $onLoopback (not .Values.openPolicyAgentSidecar.enabled) -}}
  {{- fail "env.OPEN_POLICY_AGENT_ADDRESS is in the pod, where no agent would answer: enable openPolicyAgentSidecar, or name another host" -}}
{{- end -}}
{{- if and $env.PUBLIC_PORT (or (lt (int $env.PUBLIC_PORT) 1) (eq (int $env.PUBLIC_PORT) (int $env.PORT))) -}}
  {{- fail "env.PUBLIC_PORT must be a port, and another than env.PORT" -}}
{{- end -}}
{{- if (.Values.ingress).enabled -}}
  {{- if not $env.PUBLIC_PORT }}{{ fail "ingress exposes only the public port, so it needs env.PUBLIC_PORT" }}{{ end -}}
  {{- if not (include "combiner.publicHost" .) }}{{ fail "ingress needs ingress.host or env.SITE_URL" }}{{ end -}}
{{- end -}}
{{- if and .Values.prometheusRule.enabled (not .Values.serviceMonitor.enabled) -}}
  {{- fail "prometheusRule selects the job that serviceMonitor makes, so it needs serviceMonitor.enabled" -}}
{{- end -}}
{{- end }}
