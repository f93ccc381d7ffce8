{{- $secrets := include "combiner.secrets" . | fromJson -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "combiner.name" . }}
  {{- include "combiner.metadata" . | nindent 2 }}
data:
  {{- range $name, $value := include "combiner.env" . | fromJson }}
  {{- if not (hasKey $secrets $name) }}
  {{ $name | quote }}: {{ $value | quote }}
  {{- end }}
  {{- end }}
{{- with $secrets }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "combiner.name" $ }}-env
  {{- include "combiner.metadata" $ | nindent 2 }}
data:
  {{- range $name, $value := . }}
  {{ $name | quote }}: {{ b64enc $value | quote }}
  {{- end }}
{{- end }}
{{- if and .Values.openPolicyAgentSidecar.enabled .Values.openPolicyAgentSidecar.policies }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "combiner.name" . }}-policies
  {{- include "combiner.metadata" . | nindent 2 }}
data:
  {{- range $name, $rego := .Values.openPolicyAgentSidecar.policies }}
  {{ trimSuffix ".rego" $name }}.rego: {{ toJson $rego }}
  {{- end }}
{{- end }}
