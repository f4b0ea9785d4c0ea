# Holdfast, PostgreSQL and Temporal on one host. Settings come from .env: see docs/deploy.md.
name: holdfast

x-lasting: &lasting
  restart: unless-stopped
  logging:
    driver: json-file
    options: { max-size: 20m, max-file: '5' }

x-holdfast: &holdfast
  <<: *lasting
  build: .
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']

x-service: &service
  <<: *holdfast
  env_file: .env
  environment:
    HOST: 0.0.0.0
    PORT: '3000'
    DATABASE_URL: postgres://holdfast:${POSTGRES_PASSWORD:?Set it in .env}@postgres:5432/holdfast
    TEMPORAL_ADDRESS: temporal:7233
    TEMPORAL_NAMESPACE: holdfast
    TEMPORAL_UI_URL: http://127.0.0.1:8233
  # Long enough for requests and activities under way to finish.
  stop_grace_period: 60s
  healthcheck:
    test:
      - CMD
      - node
      - -e
      - fetch('http://127.0.0.1:' + process.env.PORT + '/readyz').then((r) => process.exit(Number(!r.ok)))
    interval: 10s
    start_period: 60s
  depends_on:
    postgres: { condition: service_healthy }
    temporal-namespace: { condition: service_completed_successfully }

services:
  api:
    <<: *service
    command: [serve, --role, api]
    ports: ['127.0.0.1:3000:3000']
    networks:
      default:
        # Browsers take this name for loopback, so one PUBLIC_URL serves both them and the sandbox.
        aliases: [holdfast.localhost]

  # docker compose up -d --scale worker=3
  worker:
    <<: *service
    command: [serve, --role, worker]

  sandbox:
    <<: *holdfast
    profiles: [sandbox]
    command: [sandbox]
    environment:
      SANDBOX_HOST: 0.0.0.0
      SANDBOX_PORT: '3001'
      SANDBOX_SMTP_PORT: '2525'
      SANDBOX_PUBLIC_URL: http://127.0.0.1:3001
      PUBLIC_URL: ${PUBLIC_URL:-}
      STRIPE_WEBHOOK_SECRET: ${STRIPE_WEBHOOK_SECRET:-}
      TWILIO_AUTH_TOKEN: ${TWILIO_AUTH_TOKEN:-}
    ports: ['127.0.0.1:3001:3001']
    volumes: ['sandbox:/data']
    healthcheck:
      test:
        - CMD
        - node
        - -e
        - fetch('http://127.0.0.1:' + process.env.SANDBOX_PORT + '/_sandbox/counts').then((r) => process.exit(Number(!r.ok)))
      interval: 10s
      start_period: 60s

  postgres:
    image: postgres:16.11-bookworm
    <<: *lasting
    command: [postgres, -c, max_connections=300]
    shm_size: 256mb
    environment:
      POSTGRES_USER: holdfast
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes: ['postgres:/var/lib/postgresql/data']
    healthcheck:
      # Over TCP: while it first sets itself up, the image runs a server that has only a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=holdfast]
      interval: 5s
      start_period: 60s

  temporal-schema:
    image: &admin-tools temporalio/admin-tools:1.31.0
    entrypoint: [sh, /deploy/temporal-schema.sh]
    environment:
      SQL_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes: ['./deploy:/deploy:ro']
    depends_on:
      postgres: { condition: service_healthy }

  temporal:
    image: temporalio/server:1.31.0
    <<: *lasting
    environment:
      DB: postgres12
      DB_PORT: '5432'
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: holdfast
      POSTGRES_PWD: ${POSTGRES_PASSWORD:?Set it in .env}
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /deploy/temporal-tuning.yml
    volumes: ['./deploy:/deploy:ro']
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, '7233']
      interval: 5s
      start_period: 60s
    depends_on:
      temporal-schema: { condition: service_completed_successfully }

  temporal-namespace:
    image: *admin-tools
    entrypoint: [sh, /deploy/temporal-namespace.sh]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_NAMESPACE: holdfast
    volumes: ['./deploy:/deploy:ro']
    depends_on:
      temporal: { condition: service_healthy }

  temporal-ui:
    image: temporalio/ui:2.49.1
    <<: *lasting
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_DEFAULT_NAMESPACE: holdfast
    ports: ['127.0.0.1:8233:8080']
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, 'http://127.0.0.1:8080/']
      interval: 10s
      start_period: 60s
    depends_on:
      temporal-namespace: { condition: service_completed_successfully }

volumes:
  postgres:
  sandbox:
