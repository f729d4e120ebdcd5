# Formside with PostgreSQL. docs/reference/deploying.md has the steps.
name: formside

services:
  formside:
    build: .
    init: true
    restart: unless-stopped
    stop_grace_period: 30s # longer than FORMSIDE_DRAIN_SECONDS, so that running answers can end
    ports:
      - 127.0.0.1:8000:8000
    env_file:
      - path: .env # for any other setting
        required: false
    environment:
      FORMSIDE_SECRET_KEY: ${FORMSIDE_SECRET_KEY:?Set it to a long random text, and keep a copy}
      FORMSIDE_DATABASE_URL: postgresql://formside@database/formside
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set it to a long random text} # in the URL, its signs would need encoding
    volumes:
      - data:/data
    depends_on:
      database:
        condition: service_healthy

  database:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    shm_size: 256mb # parallel queries need more than a container's 64 MB
    environment:
      POSTGRES_USER: formside
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it to a long random text}
    volumes:
      - database:/var/lib/postgresql
    healthcheck:
      # Over TCP, since the server that first sets the database up listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, formside]
      interval: 5s
      start_period: 1m

volumes:
  data:
  database:
