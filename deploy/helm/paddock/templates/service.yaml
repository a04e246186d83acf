apiVersion: v1
kind: Service
metadata:
  name: {{ include "paddock.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "paddock.labels" . | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "paddock.selector" . | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.service.port }}
      targetPort: http
      appProtocol: {{ include "paddock.scheme" . }}
