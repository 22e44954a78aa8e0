# Replaces the release's name at the start of every resource's.
fullnameOverride: ""
clusterDomain: cluster.local

# Build it from deploy/Dockerfile, and push it to a registry of yours.
image:
  repository: narrows
  tag: "" # By default the chart's appVersion.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

auth:
  # A Secret with the first supervisor's token under the key `token`. Without one, the chart makes it.
  existingSecret: ""

tokens:
  # A Secret with each sensor's token, under the sensor's `name`. Without one, the chart makes it.
  existingSecret: ""

tls:
  # Turn it off only inside a service mesh that encrypts every connection. Tokens are required either way.
  enabled: true
  # A Secret with `tls.crt`, `tls.key` and `ca.crt`, as cert-manager writes it. Without one, the chart makes an
  # authority and a certificate.
  existingSecret: ""
  # More names and addresses for the chart's certificate, such as a load balancer's.
  extraNames: []
  extraAddresses: []
  # Also require a certificate from the same authority of every gRPC caller.
  mutual: false

logLevel: info

# For every pod of narrows itself. A service or a sensor can set any of these for its own: a map is merged, a
# list is added, and a number replaces.
pods:
  podAnnotations: {}
  podLabels: {}
  # Any option of `narrows serve` can be a variable: --max-calls is NARROWS_MAX_CALLS.
  env: []
  envFrom: []
  volumes: []
  volumeMounts: []
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  # How long a stopping pod goes on serving while unready, so that its Service can drop it first.
  drainSeconds: 5

# On OpenShift, set the three ids to null, here and under `redis`.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: { type: RuntimeDefault }
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }

fusion:
  replicas: 2
  cacheMb: 512
  # Delete a finished search this long after its last change. With 0, none is ever deleted.
  retainDays: 0
  resources:
    requests: { cpu: 500m, memory: 512Mi }
    limits: { memory: 2Gi }
  autoscaling: { enabled: false, minReplicas: 2, maxReplicas: 8, cpuPercent: 70 }
  service: { type: ClusterIP, annotations: {} }

# Each fusion replica keeps to one selector, so run no more selectors than fusions.
selector:
  replicas: 2
  cacheMb: 512
  resources:
    requests: { cpu: 500m, memory: 512Mi }
    limits: { memory: 2Gi }
  autoscaling: { enabled: false, minReplicas: 2, maxReplicas: 8, cpuPercent: 70 }
  service: { type: ClusterIP, annotations: {} }

console:
  enabled: true
  # The address that people open, if something other than the chart's ingress stands before the console.
  url: ""
  replicas: 2
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { memory: 2Gi }
  autoscaling: { enabled: false, minReplicas: 2, maxReplicas: 4, cpuPercent: 70 }
  service: { type: ClusterIP, annotations: {} }

experiments:
  enabled: true
  replicas: 1
  resources:
    requests: { cpu: 100m, memory: 512Mi }
    limits: { memory: 3Gi }
  service: { type: ClusterIP, annotations: {} }

# Each gets a Deployment of its own.
sensors: []
#  - name: radar
#    source: radar.py:answer # Or module:function, grpc://HOST:PORT or simulated.
#    files: # Put in its working folder.
#      radar.py: |
#        def answer(question, view): ...
#    options: { concurrency: 8, deadline: 10 }
#  - name: tents
#    player: Tent finder # Its name in searches, if that differs.
#    detector: true # It scans images, and answers no questions.
#    source: tents:detect
#    image: registry.example.org/tents:3 # Built FROM the narrows image.
#    resources: { limits: { nvidia.com/gpu: 1 } }
#    egress: [] # NetworkPolicy rules for what its code calls.
sensorDefaults:
  replicas: 1
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { memory: 2Gi }

redis:
  # Your own Redis, as redis://HOST:PORT or rediss://HOST:PORT, with no password. Then the chart runs none.
  url: ""
  # A Secret with Redis's password under the key `password`. Without one, the chart makes it for its own Redis,
  # and gives none to yours.
  existingSecret: ""
  # A Secret with `ca.crt`, if a private authority signed your Redis's certificate.
  caSecret: ""

  # The rest is for the chart's own Redis.
  image: redis:7.2-bookworm
  # Past this, writes are refused and nothing is evicted. Rewriting its log can double Redis's memory and disk.
  maxmemory: 1gb
  resources:
    requests: { cpu: 250m, memory: 1Gi }
    limits: { memory: 2560Mi }
  persistence:
    size: 8Gi
    storageClass: ""
    existingClaim: ""
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 999
    runAsGroup: 999
    fsGroup: 999
    seccompProfile: { type: RuntimeDefault }
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

# The blob store holds images and other large files. By default it is one pod, which shares a volume of its own.
blobs:
  # Or a bucket of yours, as s3://BUCKET/PREFIX, which `s3` says how to reach.
  url: ""
  # Or a ReadWriteMany claim of yours, which the services mount.
  sharedClaim: ""
  # Images under these s3:// prefixes, or folders that you mount with `fusion.volumeMounts`, are used in place.
  imageRoots: []
  s3:
    endpoint: "" # Such as https://s3.eu-west-1.amazonaws.com.
    region: us-east-1
    # A Secret with the keys `access_key` and `secret_key`.
    existingSecret: ""
    # A Secret with `ca.crt`, if a private authority signed the endpoint's certificate.
    caSecret: ""

  # The rest is for the chart's own pod.
  persistence:
    size: 50Gi
    storageClass: ""
    existingClaim: ""
  server:
    resources:
      requests: { cpu: 100m, memory: 128Mi }
      limits: { memory: 1Gi }
    nodeSelector: {}
    tolerations: []
    affinity: {}

# With neither `address` nor `kuberay`, experiments run on a private Ray inside their own pod.
ray:
  localCpus: 2
  # A cluster of yours, as ray://HOST:10001. Its nodes must run the narrows image.
  address: ""
  # A Secret with the cluster's token under the key `auth_token`. For KubeRay, the chart makes it if need be.
  existingSecret: ""
  # A RayCluster, which needs the KubeRay operator, 1.1 or later.
  kuberay:
    enabled: false
    head:
      resources:
        requests: { cpu: 500m, memory: 1Gi }
        limits: { memory: 3Gi }
      nodeSelector: {}
      tolerations: []
      affinity: {}
    workers:
      replicas: 2
      cpus: 2
      resources:
        requests: { cpu: 2, memory: 1Gi }
        limits: { memory: 3Gi }
      nodeSelector: {}
      tolerations: []
      affinity: {}

# Gateway API routes, which need its version 1.4 or later. Each is on once it has a host.
gateway:
  # Your Gateway's HTTPS listeners, such as [{ name: public, namespace: gateways, sectionName: https }].
  parentRefs: []
  consoleHost: ""
  grpcHost: ""
  # With `tls.existingSecret`: a ConfigMap with `ca.crt`, which the gateway checks the pods against.
  caConfigMap: ""
  # With `tls.mutual`: whether you have given the Gateway a client certificate from the same authority.
  hasClientCertificate: false

# The older way. Each is on once it has a host. It gets the annotations that ingress-nginx needs, and then yours.
ingress:
  className: ""
  console: { host: "", tlsSecret: "", annotations: {} }
  grpc: { host: "", tlsSecret: "", annotations: {} }

disruptionBudgets:
  enabled: true
  maxUnavailable: 1

networkPolicy:
  enabled: true
  # Who may call gRPC and the console, as NetworkPolicy peers. By default the pods of this namespace; or anyone,
  # for a service that has an ingress or is a NodePort or a LoadBalancer.
  clients: []
  # Who may read metrics.
  monitors:
    - namespaceSelector: {}
  # More egress rules for every pod, such as to a mesh's control plane.
  egress: []

# The first two need the Prometheus operator. Give them the labels that your Prometheus selects by.
monitoring:
  serviceMonitor: { enabled: false, interval: 15s, labels: {} }
  # `alertLabels` go on every alert, for routing. `disabled` lists alerts to leave out.
  alerts: { enabled: false, labels: {}, alertLabels: {}, disabled: [] }
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: { enabled: false, labels: { grafana_dashboard: "1" } }
