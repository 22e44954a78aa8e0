# Every service on one machine. Ports are published on loopback alone, and every call needs a token.
# docs/deploying.md says how to make the .env file beside this one.
name: narrows

x-locked: &locked
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  networks: [inside]

x-image: &image
  <<: *locked
  image: narrows:0.1.0
  pull_policy: never

x-settings: &settings
  NARROWS_STORE: redis://redis:6379
  NARROWS_STORE_PASSWORD: &redis-password ${REDIS_PASSWORD:?put a random one in deploy/.env}
  NARROWS_BLOBS: /var/lib/narrows/blobs
  NARROWS_REQUIRE_TOKENS: "true"
  NARROWS_LISTEN: 0.0.0.0:50051
  NARROWS_METRICS_LISTEN: 0.0.0.0:9464
  NARROWS_SERVER: http://fusion:50051
  # No TLS, since these networks never leave the machine.
  NARROWS_TRUST_NETWORK: "true"

x-supervisor-token: &supervisor-token
  NARROWS_SUPERVISOR_TOKEN: &token ${NARROWS_TOKEN:?put a random one in deploy/.env}

x-service: &service
  <<: *image
  environment:
    <<: [*settings, *supervisor-token]
  volumes: ["blobs:/var/lib/narrows/blobs"]
  stop_grace_period: 20s
  depends_on:
    redis: { condition: service_healthy }
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - import http.client as h; c = h.HTTPConnection("127.0.0.1:9464"); c.request("GET", "/readyz"); assert c.getresponse().status == 200
    interval: 10s
    timeout: 5s
    start_period: 60s

x-ray-token: &ray-token
  RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?put a random one in deploy/.env}

services:
  fusion:
    <<: *service
    build: { context: .., dockerfile: deploy/Dockerfile }
    command: [narrows, serve, fusion, --selector, "http://selector:50051"]
    environment:
      <<: [*settings, *supervisor-token]
      NARROWS_SERVICE_TOKENS: '{"${SENSOR_TOKEN:?put a random one in deploy/.env}": ["radar"]}'
    networks: [inside, published]
    ports: ["127.0.0.1:50051:50051"]

  selector:
    <<: *service
    command: [narrows, serve, selector]
    networks: [inside, published]
    ports: ["127.0.0.1:50052:50051"]

  experiments:
    <<: *service
    command: [narrows, serve, experiments, --ray, "ray://ray-head:10001"]
    environment:
      <<: [*settings, *supervisor-token, *ray-token]
    networks: [inside, published]
    ports: ["127.0.0.1:50053:50051"]

  console:
    <<: *service
    command: [narrows, serve, study, console, --console-listen, "0.0.0.0:8051"]
    networks: [inside, published]
    ports: ["127.0.0.1:8051:8051"]

  # It answers as "radar" in searches that are created with `--known`. Replace it with your own sensors,
  # and list their names in fusion's NARROWS_SERVICE_TOKENS. It holds no secret but its own token.
  sensor:
    <<: *service
    command: [narrows, serve, sensor, --sensor, radar=simulated]
    environment:
      NARROWS_SERVER: http://fusion:50051
      NARROWS_TOKEN: ${SENSOR_TOKEN}
      NARROWS_METRICS_LISTEN: 0.0.0.0:9464
    volumes: []
    depends_on: {}

  # docker compose run --rm check
  check:
    <<: *image
    profiles: [check]
    restart: "no"
    command:
      - python
      - /opt/narrows/check.py
      - --server=http://fusion:50051
      - --experiments=http://experiments:50051
      - --console=http://console:8051
    environment:
      NARROWS_TOKEN: *token

  redis:
    <<: *locked
    image: redis:7.2-bookworm
    user: "999:999"
    command:
      - redis-server
      - --dir
      - /data
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --save
      - ""
      - --maxmemory
      - ${REDIS_MAXMEMORY:-1gb}
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - *redis-password
    environment:
      REDISCLI_AUTH: *redis-password
    volumes: ["redis:/data"]
    stop_grace_period: 60s
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 5s
      start_period: 5m

  # narrows.experiments.node is `ray start` without its calls to other hosts.
  ray-head:
    <<: *image
    command:
      - sh
      - -c
      - >-
        exec python -m narrows.experiments.node --node-ip-address $$(hostname -i) --object-store-memory 200000000
        --head --ray-client-server-port 10001 --num-cpus 0
    environment: *ray-token
    shm_size: 256mb
    healthcheck:
      test: [CMD, python, -c, 'import socket; socket.create_connection((socket.gethostname(), 10001))']
      interval: 10s
      start_period: 60s

  ray-worker:
    <<: *image
    command:
      - sh
      - -c
      - >-
        exec python -m narrows.experiments.node --node-ip-address $$(hostname -i) --object-store-memory 200000000
        --address ray-head:6379 --num-cpus ${RAY_WORKER_CPUS:-2}
    environment: *ray-token
    shm_size: 256mb
    depends_on:
      ray-head: { condition: service_healthy }

  prometheus:
    <<: *locked
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../helm/narrows/files/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus
    networks: [inside, published]
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    <<: *locked
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/narrows.json
      # Each of these would contact another host.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
    volumes:
      - ./grafana.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ../helm/narrows/files/dashboard.json:/etc/grafana/dashboards/narrows.json:ro
      - grafana:/var/lib/grafana
    networks: [inside, published]
    ports: ["127.0.0.1:3000:3000"]

networks:
  inside: { internal: true } # No route out.
  published: {} # Docker publishes no port from an internal network.

volumes:
  redis: {}
  blobs: {}
  prometheus: {}
  grafana: {}
