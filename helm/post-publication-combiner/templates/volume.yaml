{{- if and (include "combiner.unshared" .) (not .Values.persistence.existingClaim) -}}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "combiner.name" . }}
  {{- include "combiner.metadata" . | nindent 2 }}
  annotations:
    # It holds takedowns and parked events, which a reindex cannot bring back.
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ .Values.persistence.size }}}
{{- end }}
