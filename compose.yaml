# See docs/deployment.md. Settings come from .env, whose first lines deploy/detect-board writes.
name: qdvmd

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  logging:
    driver: json-file
    options: { max-size: 5m, max-file: "3" }
  depends_on:
    secrets: { condition: service_completed_successfully }

services:
  qdvmd:
    <<: *confined
    extends:
      file: deploy/boards/${QDVMD_BOARD:-cpu}.yaml
      service: qdvmd
    image: &image qdvmd:${QDVMD_RELEASE:-local}-${QDVMD_BOARD:-cpu}
    pull_policy: never # it is built here or loaded from a file; no registry has it
    init: true
    stop_grace_period: 40s # accepted requests get 30 s
    ports: ["${QDVMD_HOST:-127.0.0.1}:${QDVMD_PORT:-8000}:8000"]
    uts: host # MQTT's topics hold the host name, and a container's own changes with each update
    environment:
      QDVMD_TOKEN_FILE: /secrets/qdvmd/token
      QDVMD_ENGINES: ${QDVMD_ENGINES:+/engines} # empty: the models in the image
      QDVMD_ASSETS: ${QDVMD_ASSETS:+/assets.toml}
      # These are passed on where .env sets them.
      QDVMD_PRECISION:
      QDVMD_MQTT:
      QDVMD_MQTT_PREFIX:
      QDVMD_MQTT_USERNAME:
      QDVMD_MQTT_PASSWORD:
    volumes:
      - state:/var/lib/qdvmd
      - token:/secrets/qdvmd:ro
      - ${QDVMD_ENGINES:-/dev/null}:/engines:ro
      - ${QDVMD_ASSETS:-/dev/null}:/assets.toml:ro
    tmpfs: ["/tmp:size=256m,mode=1777"]

  secrets:
    <<: *confined
    image: *image
    pull_policy: never
    entrypoint: [make-secrets, /secrets/qdvmd/token, /secrets/grafana/password]
    restart: "no"
    depends_on: []
    healthcheck: { disable: true }
    network_mode: none
    mem_limit: 32m
    volumes:
      - token:/secrets/qdvmd
      - grafana-password:/secrets/grafana

  prometheus:
    <<: *confined
    profiles: [monitoring]
    image: docker.io/prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yaml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
      - --storage.tsdb.retention.size=1GB
    mem_limit: 384m
    ports: ["127.0.0.1:9090:9090"] # it has no password, so QDVMD_HOST does not move it
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - token:/secrets/qdvmd:ro
      - prometheus:/prometheus

  grafana:
    <<: *confined
    profiles: [monitoring]
    image: docker.io/grafana/grafana:12.3.3
    mem_limit: 512m
    ports: ["${QDVMD_HOST:-127.0.0.1}:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /secrets/grafana/password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/qdvmd.json
      # Nothing leaves the plant, and nothing waits for the internet.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
    volumes:
      - ./deploy/grafana/datasource.yaml:/etc/grafana/provisioning/datasources/qdvmd.yaml:ro
      - ./deploy/grafana/provider.yaml:/etc/grafana/provisioning/dashboards/qdvmd.yaml:ro
      - ./deploy/grafana/dashboard.json:/etc/grafana/dashboards/qdvmd.json:ro
      - grafana-password:/secrets/grafana:ro
      - grafana:/var/lib/grafana
    tmpfs: ["/tmp:size=64m,mode=1777"]

volumes:
  state:
  token:
  grafana-password:
  prometheus:
  grafana:
