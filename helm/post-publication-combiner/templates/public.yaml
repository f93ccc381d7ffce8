{{- $env := include "combiner.env" . | fromJson -}}
{{- $name := printf "%s-public" (include "combiner.name" . | trunc 56 | trimSuffix "-") -}}
{{- if $env.PUBLIC_PORT }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  {{- include "combiner.metadata" . | nindent 2 }}
  {{- with .Values.publicService.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.publicService.type }}
  selector:
    {{- include "combiner.selector" . | nindent 4 }}
  ports:
    - {name: public, port: {{ .Values.publicService.port }}, targetPort: public}
{{- end }}
{{- if (.Values.ingress).enabled }}
{{- $host := include "combiner.publicHost" . }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $name }}
  {{- include "combiner.metadata" . | nindent 2 }}
  {{- with .Values.ingress.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecretName }}
  tls:
    - {hosts: [{{ quote $host }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ $name }}, port: {name: public}}
{{- end }}
