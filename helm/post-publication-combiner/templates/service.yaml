apiVersion: v1
kind: Service
metadata:
  name: {{ include "combiner.name" . }}
  {{- include "combiner.metadata" . | nindent 2 }}
    {{- range $label, $value := pick .Values.service "hasHealthcheck" "isResilient" }}
    {{ $label }}: {{ quote $value }}
    {{- end }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "combiner.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
