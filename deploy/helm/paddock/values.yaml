image:
  # No image is published: build the Dockerfile and push it to your registry.
  repository: paddock
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Required: the name of a Secret that you have made. The chart makes none. Its keys are:
#   encryption-key   always
#   admin-token      unless generateAdminToken is true; 20 or more random characters
#   database-url     with database: postgres
#   rancher-token    with rancher.url; a changed one is used without a restart
existingSecret: ""
# True has the first pod that starts make an admin token and print it, once, in its log.
generateAdminToken: false

# sqlite or postgres. SQLite allows one replica.
database: sqlite
replicas: 1

# The volume for SQLite. It outlives `helm uninstall`.
persistence:
  size: 5Gi
  # Empty means the cluster's default. It must be block storage: SQLite is not safe on NFS.
  storageClass: ""
  existingClaim: ""

rancher:
  url: ""
  # A Secret whose key ca.crt holds the PEM certificates to trust for Rancher, which serves its own at /cacerts.
  caSecret: ""

# The address at which browsers reach Paddock. Empty means that of the ingress.
publicURL: ""

# A Secret of type kubernetes.io/tls, to have the pods themselves serve HTTPS.
tlsSecret: ""

# Any other setting, as entries of a container's env: [{name: PADDOCK_RATE_LIMIT, value: "200"}].
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

service:
  type: ClusterIP
  port: 8080

ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  annotations: {}

# Needs the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
  # How to verify the pods' certificate, with tlsSecret.
  tlsConfig: {}

resources:
  requests:
    cpu: 100m
    memory: 256Mi
  # Enough for two applies of 10,000 documents at once. The server gets it as GOMEMLIMIT.
  limits:
    memory: 2Gi

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
