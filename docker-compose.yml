# toolmend on :8787, Prometheus on :9090 and Grafana on :3000, all on loopback. See docs/operations.md.
name: toolmend

services:
  toolmend:
    build: .
    restart: unless-stopped
    ports: ["127.0.0.1:8787:8787"]
    environment:
      # Until you set a token, the admin API and the dashboard stay closed.
      TOOLMEND_ADMIN_TOKEN: ${TOOLMEND_ADMIN_TOKEN:-}
      TOOLMEND_UPSTREAM: ${TOOLMEND_UPSTREAM:-}
      TOOLMEND_DATABASE: ${TOOLMEND_DATABASE:-}
      TOOLMEND_MODE: ${TOOLMEND_MODE:-}
      TOOLMEND_JOURNAL: ${TOOLMEND_JOURNAL:-}
      PGPASSWORD: ${POSTGRES_PASSWORD:-}
    extra_hosts: ["host.docker.internal:host-gateway"]
    volumes: ["toolmend:/data"]
    # Longer than --drain-seconds.
    stop_grace_period: 40s
    depends_on:
      postgres: {condition: service_healthy, required: false}

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      # Anyone on this host may look. Nobody can sign in, so the default password opens nothing.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/toolmend.json
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
    depends_on: [prometheus]

  # Set POSTGRES_PASSWORD, and TOOLMEND_DATABASE=postgresql://toolmend@postgres/toolmend.
  postgres:
    image: postgres:17
    profiles: [postgres]
    restart: unless-stopped
    environment:
      POSTGRES_USER: toolmend
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, toolmend]
      interval: 2s
      retries: 30

volumes:
  toolmend:
  prometheus:
  postgres:
