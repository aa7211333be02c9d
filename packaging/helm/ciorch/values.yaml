# Required: the image that you have built from packaging/kubernetes/Dockerfile.
image: ''
imagePullSecrets: []

# Required: the name of a Secret. Its key `secret.key` is the servers' secret key, and `CIORCH_DATABASE` the database's
# URL. `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY` are for the bucket, unless the service account has a role.
secret: ''

# The server's configuration, as docs/server.md describes it. It needs `public-url` and `bucket.url`. The chart sets
# `listen`, `agent` and `secret-key-file`.
config: {}

# One leads, and the others stand by.
replicas: 2
resources:
  requests: {cpu: 250m, memory: 256Mi}
# For mirrors and fetched actions, which a pod that loses them fetches again. `ciorch backup` needs twice the size of all
# logs and artifacts here.
scratchSize: 50Gi
serviceAccountAnnotations: {}
nodeSelector: {}
tolerations: []

# HAProxy sends all requests to the server that leads.
balancer:
  image: haproxy:2.8-alpine
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 128Mi}
clusterDomain: cluster.local

# There is an Ingress when it has a host.
ingress:
  host: ''
  className: ''
  tlsSecret: ''
  annotations: {}

# A pool that runs each job as a pod. Its namespace must exist, and should hold nothing else, since whoever can make a
# pod there can mount any of its Secrets. `settings` are further keys of the pool, as docs/pools.md describes them.
pool:
  enabled: false
  namespace: ciorch-jobs
  settings: {}
