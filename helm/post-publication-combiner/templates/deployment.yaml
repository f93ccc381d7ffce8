{{- include "combiner.validate" . -}}
{{- $name := include "combiner.name" . -}}
{{- $env := include "combiner.env" . | fromJson -}}
{{- $ownState := include "combiner.unshared" . -}}
{{- $agent := .Values.openPolicyAgentSidecar -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  {{- include "combiner.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicaCount }}
  strategy:
    {{- if $ownState }}
    type: Recreate
    {{- else }}
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- end }}
  selector:
    matchLabels:
      {{- include "combiner.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "combiner.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        checksum/config: {{ include (print .Template.BasePath "/config.yaml") . | sha256sum }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      {{- with .Values.service.serviceAccountName }}
      serviceAccountName: {{ . }}
      {{- end }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ .Values.terminationGracePeriodSeconds }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- if $agent.enabled }}
      # As a sidecar it starts first and stops last, so it still answers during the drain.
      initContainers:
        - name: {{ $agent.name }}
          image: "{{ $agent.repository }}:{{ include "combiner.text" $agent.tag }}"
          imagePullPolicy: {{ $agent.pullPolicy }}
          restartPolicy: Always
          args:
            - run
            - --server
            - --addr=127.0.0.1:8181
            - --log-level=error
            - --skip-version-check
            - --ignore=.*
            {{- with $agent.args }}{{ toYaml . | nindent 12 }}{{ end }}
            {{- if $agent.policies }}
            - /policies
          volumeMounts:
            - {name: policies, mountPath: /policies, readOnly: true}
            {{- end }}
          {{- with $agent.env }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          resources:
            {{- toYaml $agent.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
      {{- end }}
      containers:
        - name: combiner
          image: "{{ .Values.image.repository }}:{{ include "combiner.text" (.Values.image.tag | default .Chart.AppVersion) }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          envFrom:
            - configMapRef: {name: {{ $name }}}
            {{- if include "combiner.secrets" . | fromJson }}
            - secretRef: {name: {{ $name }}-env}
            {{- end }}
          {{- with .Values.envValueFrom }}
          env:
            {{- range $variable, $source := . }}
            - name: {{ $variable }}
              valueFrom: {{ toJson $source }}
            {{- end }}
          {{- end }}
          ports:
            - {name: http, containerPort: {{ int $env.PORT }}}
            {{- with $env.PUBLIC_PORT }}
            - {name: public, containerPort: {{ int . }}}
            {{- end }}
          livenessProbe:
            httpGet: {path: /__live, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /__ready, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: {{ quote $env.DATA_DIR }}}
            - {name: tmp, mountPath: /tmp}
            {{- with .Values.extraVolumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - name: data
          {{- if $ownState }}
          persistentVolumeClaim: {claimName: {{ .Values.persistence.existingClaim | default $name }}}
          {{- else }}
          emptyDir: {}
          {{- end }}
        - name: tmp
          emptyDir: {}
        {{- if and $agent.enabled $agent.policies }}
        - name: policies
          configMap: {name: {{ $name }}-policies}
        {{- end }}
        {{- with .Values.extraVolumes }}{{ toYaml . | nindent 8 }}{{ end }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{ $field }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      {{- if not (or .Values.affinity $ownState) }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "combiner.selector" . | nindent 20 }}
      {{- end }}
