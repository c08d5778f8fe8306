# A partner with TLS. Point a name at this machine, and in this folder:
#   echo PARTNER_HOST=partner.example.org > .env
#   docker compose run --rm partner partner init --name NAME --url https://partner.example.org --store /store/partner.db
#   docker compose up --detach
# Then for each maker:
#   docker compose exec partner hubbub partner add MAKER
#   docker compose cp partner:/data/makers/MAKER/partner.json . && docker compose cp partner:/data/makers/MAKER/pairing.json .
# The keys and the stores have a volume each, so that the partner notices when one is restored.
name: hubbub-partner

services:
  partner:
    build: {context: ../.., dockerfile: deploy/Dockerfile}
    command: [partner, serve, --host, 0.0.0.0]
    environment:
      HUBBUB_PARTNER_STORE: /store/partner.db  # for serve, list, remove and clock
    ulimits: {nofile: 65536}  # each maker keeps four files open
    restart: unless-stopped
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    stop_grace_period: 30s
    volumes: ["key:/data", "store:/store"]

  caddy:
    image: caddy:2
    restart: unless-stopped
    environment:
      PARTNER_HOST: ${PARTNER_HOST:?set it in .env}
      PARTNER_UPSTREAM: partner:8472
    ports: ["80:80", "443:443"]
    volumes: ["./Caddyfile:/etc/caddy/Caddyfile:ro", "certificates:/data"]

volumes:
  key:
  store:
  certificates:
