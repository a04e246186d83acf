{{- define "paddock.name" -}}
{{- ternary .Release.Name (printf "%s-paddock" .Release.Name) (contains "paddock" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "paddock.selector" -}}
app.kubernetes.io/name: paddock
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "paddock.labels" -}}
{{ include "paddock.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "paddock.scheme" -}}
{{- if .Values.tlsSecret }}https{{ else }}http{{ end -}}
{{- end -}}

{{- define "paddock.publicURL" -}}
{{- if .Values.publicURL -}}
{{ .Values.publicURL }}
{{- else if .Values.ingress.enabled -}}
{{ if .Values.ingress.tlsSecret }}https{{ else }}http{{ end }}://{{ .Values.ingress.host }}
{{- end -}}
{{- end -}}
