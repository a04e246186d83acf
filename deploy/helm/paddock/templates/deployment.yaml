{{- $sqlite := eq .Values.database "sqlite" }}
{{- if and $sqlite (gt (int .Values.replicas) 1) }}
{{- fail "SQLite allows one replica: set database=postgres, or replicas=1" }}
{{- end }}
{{- $secret := required "existingSecret must name a Secret that holds encryption-key: values.yaml lists its keys" .Values.existingSecret }}
{{- /* Each key of the Secret is mounted as a file, and named in the setting's _FILE form. */}}
{{- $keys := list "encryption-key" }}
{{- if not .Values.generateAdminToken }}{{ $keys = append $keys "admin-token" }}{{ end }}
{{- if not $sqlite }}{{ $keys = append $keys "database-url" }}{{ end }}
{{- if .Values.rancher.url }}{{ $keys = append $keys "rancher-token" }}{{ end }}
{{- $scheme := include "paddock.scheme" . | upper }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "paddock.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "paddock.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    type: RollingUpdate
    # With SQLite the old pod has to let go of the volume before the new one can have it.
    rollingUpdate:
      maxSurge: {{ ternary 0 1 $sqlite }}
      maxUnavailable: {{ ternary 1 0 $sqlite }}
  selector:
    matchLabels: {{- include "paddock.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "paddock.labels" . | nindent 8 }}
      annotations: {{- toYaml .Values.podAnnotations | nindent 8 }}
    spec:
      # A Service named paddock would otherwise fill the environment with PADDOCK_ variables.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 35
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      imagePullSecrets: {{- toYaml .Values.imagePullSecrets | nindent 8 }}
      nodeSelector: {{- toYaml .Values.nodeSelector | nindent 8 }}
      tolerations: {{- toYaml .Values.tolerations | nindent 8 }}
      affinity: {{- toYaml .Values.affinity | nindent 8 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "paddock.selector" . | nindent 14 }}
      containers:
        - name: paddock
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          ports:
            - name: http
              containerPort: 8080
          env:
            - {name: PADDOCK_LISTEN, value: ":8080"}
            - {name: PADDOCK_DATA_DIR, value: /data}
            - {name: GOMEMLIMIT, valueFrom: {resourceFieldRef: {resource: limits.memory}}}
            {{- range $keys }}
            - {name: PADDOCK_{{ . | upper | replace "-" "_" }}_FILE, value: /etc/paddock/secret/{{ . }}}
            {{- end }}
            {{- with .Values.rancher.url }}
            - {name: PADDOCK_RANCHER_URL, value: {{ quote . }}}
            {{- end }}
            {{- if .Values.rancher.caSecret }}
            - {name: PADDOCK_RANCHER_CA_FILE, value: /etc/paddock/rancher-ca/ca.crt}
            {{- end }}
            {{- if .Values.tlsSecret }}
            - {name: PADDOCK_TLS_CERT_FILE, value: /etc/paddock/tls/tls.crt}
            - {name: PADDOCK_TLS_KEY_FILE, value: /etc/paddock/tls/tls.key}
            {{- end }}
            {{- with include "paddock.publicURL" . }}
            - {name: PADDOCK_PUBLIC_URL, value: {{ quote . }}}
            {{- end }}
            {{- with .Values.extraEnv }}{{ toYaml . | nindent 12 }}{{ end }}
          # Ten minutes, since a start may have to migrate a large database.
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 4
          lifecycle:
            # Requests keep coming until every proxy has heard that the pod is going.
            preStop:
              sleep: {seconds: 5}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            - {name: secret, mountPath: /etc/paddock/secret, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if $sqlite }}
            - {name: data, mountPath: /data}
            {{- end }}
            {{- if .Values.rancher.caSecret }}
            - {name: rancher-ca, mountPath: /etc/paddock/rancher-ca, readOnly: true}
            {{- end }}
            {{- if .Values.tlsSecret }}
            - {name: tls, mountPath: /etc/paddock/tls, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - name: secret
          secret:
            secretName: {{ quote $secret }}
            items:
              {{- range $keys }}
              - {key: {{ . }}, path: {{ . }}}
              {{- end }}
        - name: tmp
          emptyDir: {}
        {{- if $sqlite }}
        - name: data
          persistentVolumeClaim:
            claimName: {{ .Values.persistence.existingClaim | default (include "paddock.name" .) | quote }}
        {{- end }}
        {{- with .Values.rancher.caSecret }}
        - name: rancher-ca
          secret:
            secretName: {{ quote . }}
        {{- end }}
        {{- with .Values.tlsSecret }}
        - name: tls
          secret:
            secretName: {{ quote . }}
        {{- end }}
        {{- with .Values.extraVolumes }}{{ toYaml . | nindent 8 }}{{ end }}
