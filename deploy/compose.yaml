# In this folder, put two secrets in .env (REDIS_PASSWORD=... and HUBBUB_TOKEN=..., of letters and
# digits), then:
#   docker compose up --detach
#   docker compose run --rm --volume /path/to/hubbub.lock:/hubbub.lock:ro aggregator publish /hubbub.lock
# The ports open on loopback only. Put nginx.conf in front of them for TLS; the dashboard is then
# at /dashboard. HUBBUB_COLLECTOR_URL in .env, such as https://telemetry.example.com, is for its help.
name: hubbub

x-hubbub: &hubbub
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  stop_grace_period: 30s
  depends_on:
    redis: {condition: service_healthy}

x-store: &store
  HUBBUB_STORE: redis://:${REDIS_PASSWORD:?set it in .env}@redis

# nginx on the host reaches a container from the gateway of Docker's private network.
x-proxy: &proxy
  HUBBUB_TRUSTED_PROXIES: 172.16.0.0/12,192.168.0.0/16

services:
  redis:
    image: redis:7
    restart: unless-stopped
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory
      - 1gb
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD:?set it in .env}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      start_period: 60s
    volumes: [redis:/data]

  collector:
    <<: *hubbub
    command: [collector]
    environment:
      <<: [*store, *proxy]
      HUBBUB_RATE_LIMIT: "600"
    ports: ["127.0.0.1:8470:8470"]

  aggregator:
    <<: *hubbub
    command: [aggregator]
    environment: *store

  dashboard:
    <<: *hubbub
    command: [dashboard]
    environment:
      <<: [*store, *proxy]
      HUBBUB_BASE_PATH: /dashboard
      HUBBUB_COLLECTOR_URL: ${HUBBUB_COLLECTOR_URL:-}
      HUBBUB_TOKEN: ${HUBBUB_TOKEN:?set it in .env}
    ports: ["127.0.0.1:8471:8471"]

volumes:
  redis:
