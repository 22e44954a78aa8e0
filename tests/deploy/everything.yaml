imagePullSecrets: [{ name: registry }]
tls: { mutual: true, extraNames: [narrows.example.org], extraAddresses: [192.0.2.7] }
pods:
  podAnnotations: { owner: vision }
  podLabels: { tier: search }
  env: [{ name: NARROWS_MAX_CALLS, value: "500" }]
  nodeSelector: { kubernetes.io/os: linux }
  tolerations: [{ key: spot, operator: Exists }]
  priorityClassName: system-cluster-critical
fusion:
  retainDays: 0.5
  env: [{ name: NARROWS_LOG_LEVEL, value: debug }, { name: NARROWS_MAX_CALLS, value: "900" }]
  autoscaling: { enabled: true }
  service: { type: LoadBalancer, annotations: { internal: "true" } }
selector:
  autoscaling: { enabled: true }
console:
  autoscaling: { enabled: true }
  drainSeconds: 0
sensors:
  - name: radar
    source: simulated
    options: { error: 0.02, concurrency: 2 }
  - name: sonar
    source: grpc://sonar.lab:6000
  - name: tents
    player: Tent finder
    detector: true
    source: tents.py:detect
    files: { tents.py: "def detect(view):\n    return []\n" }
    egress: [{ ports: [{ port: 443 }] }]
redis:
  persistence: { storageClass: fast }
ray:
  kuberay: { enabled: true }
gateway:
  parentRefs: [{ name: public, namespace: gateways }]
  consoleHost: narrows.example.org
  grpcHost: grpc.example.org
  hasClientCertificate: true
ingress:
  className: traefik
  console: { host: old.example.org, tlsSecret: public }
  grpc: { host: grpc.old.example.org, tlsSecret: public, annotations: { owner: vision } }
monitoring:
  serviceMonitor: { enabled: true, labels: { release: monitoring } }
  alerts: { enabled: true, labels: { release: monitoring }, alertLabels: { team: vision } }
  dashboard: { enabled: true }
