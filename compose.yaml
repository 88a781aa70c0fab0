# export SPANFIT_API_KEY=$(openssl rand -hex 24) POSTGRES_PASSWORD=$(openssl rand -hex 24)
# docker compose up --build --scale worker=3
name: spanfit

x-node: &node
  build: .
  init: true
  read_only: true
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    postgres:
      condition: service_healthy

x-environment: &environment
  SPANFIT_DATABASE: postgresql://spanfit@postgres/spanfit
  # Apart from the URL, in which some of its characters would need escaping.
  PGPASSWORD: ${POSTGRES_PASSWORD:?Choose a password for Postgres}
  SPANFIT_WEBHOOK_HOSTS: ${SPANFIT_WEBHOOK_HOSTS:-}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    command: ["-c", "max_connections=300"]
    environment:
      POSTGRES_USER: spanfit
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Choose a password for Postgres}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # By TCP, which the server that only sets up the volume does not listen on.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "spanfit"]
      interval: 2s
      retries: 30

  api:
    <<: *node
    command: ["serve", "--workers", "0"]
    environment:
      <<: *environment
      SPANFIT_API_KEY: ${SPANFIT_API_KEY:?Choose an admin key}
      SPANFIT_PUBLIC_URL: ${SPANFIT_PUBLIC_URL:-}
    ports:
      - "127.0.0.1:8000:8000"

  worker:
    <<: *node
    command: ["worker"]
    environment: *environment
    healthcheck:
      disable: true # it has no port; the metric spanfit_worker_nodes counts the living

volumes:
  postgres:
