# Untested: this file has not yet been run with a Docker engine. See docs/operations.md.
x-zhangfang: &zhangfang
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    DATABASE_URL: postgresql://zhangfang:${POSTGRES_PASSWORD:?set it in .env}@postgres/zhangfang
    REDIS_URL: redis://redis
    ZHANGFANG_SECRET_KEY: ${ZHANGFANG_SECRET_KEY:?set it in .env}
    ZHANGFANG_PUBLIC_URL: ${ZHANGFANG_PUBLIC_URL:-http://127.0.0.1:8000}
  env_file: .env
  depends_on:
    web: {condition: service_healthy} # It migrates.
    redis: {condition: service_started}

services:
  web:
    <<: *zhangfang
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["spool:/home/zhangfang/.local/share/zhangfang"] # The meter's settles wait here while PostgreSQL is away.
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 5s
      start_period: 2m

  worker:
    <<: *zhangfang
    command: [worker]

  beat:
    <<: *zhangfang
    command: [beat]

  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    command: [postgres, --shared_buffers=1GB, --max_wal_size=4GB, --autovacuum_naptime=10s, --jit=off]
    environment:
      POSTGRES_USER: zhangfang
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --locale=C
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=zhangfang]
      interval: 5s

  redis:
    image: redis:7
    restart: unless-stopped

volumes:
  spool:
  postgres:
