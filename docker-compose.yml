# Paddock on PostgreSQL. The secrets have no defaults: put them in .env, as docs/operations.md shows.
name: paddock

services:
  paddock:
    build: .
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy
    environment:
      PADDOCK_DATABASE_URL: postgres://paddock@postgres:5432/paddock?sslmode=disable
      # Apart from the URL, the password needs no percent-encoding.
      PGPASSWORD: &password ${POSTGRES_PASSWORD:?put one in .env, made with openssl rand -hex 24}
      PADDOCK_ENCRYPTION_KEY: ${PADDOCK_ENCRYPTION_KEY:?put one in .env, made with openssl rand -base64 32}
      # Each of these is passed on if it is set.
      PADDOCK_ADMIN_TOKEN:
      PADDOCK_RANCHER_URL:
      PADDOCK_RANCHER_TOKEN:
      PADDOCK_PUBLIC_URL:
      # In .env this names a file on the host, which is mounted below. Rancher serves its CA at /cacerts.
      PADDOCK_RANCHER_CA_FILE: ${PADDOCK_RANCHER_CA_FILE:+/rancher-ca.pem}
    volumes:
      - type: bind
        source: ${PADDOCK_RANCHER_CA_FILE:-/dev/null}
        target: /rancher-ca.pem
        read_only: true
    ports:
      - ${PADDOCK_PUBLISH:-127.0.0.1:8080}:8080
    healthcheck:
      test: [CMD, paddock-server, healthcheck]
      interval: 10s
      timeout: 6s
      start_period: 30s
    # Paddock gives requests in progress 20 seconds.
    stop_grace_period: 30s
    read_only: true
    # A tmpfs belongs to root unless told otherwise, and `backup -` writes here as the image's user.
    tmpfs: ["/tmp:uid=65532,gid=65532,mode=0700"]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: paddock
      POSTGRES_PASSWORD: *password
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # The server that sets up a new volume answers on its socket only, so this asks over TCP.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=paddock]
      interval: 5s
      timeout: 3s
      start_period: 30s

volumes:
  database:
