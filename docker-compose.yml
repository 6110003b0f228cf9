# Put your seeds in config/seeds.txt, then:  CRAWL_CONTACT=you@example.org docker compose up
services:
  crawl:
    build: .
    command: ["--seeds", "/config/seeds.txt", "--config", "/config/research.yaml"]
    environment:
      CRAWL_CONTACT: ${CRAWL_CONTACT:-}
      CRAWL_RUN_METRICS: 0.0.0.0:9464  # Within the container.
    ports:
      - 127.0.0.1:9464:9464  # /metrics and /health, for this machine alone.
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request as web; web.build_opener(web.ProxyHandler({})).open('http://127.0.0.1:9464/health')"]
      interval: 30s
      timeout: 10s
      start_period: 5m  # A long list of seeds is loaded first.
    volumes:
      - ./config:/config:ro
      - data:/data
    init: true
    read_only: true
    tmpfs: [/tmp]
    restart: on-failure:20  # Not for ever: a wrong seed file fails the same way each time.
    stop_grace_period: 30s
    ulimits:
      nofile: 65536
    logging:
      driver: json-file
      options:
        max-size: 10m
        max-file: "5"

  # Instead of the above:  docker compose --profile render up render
  render:
    extends: crawl
    profiles: [render]
    build:
      context: .
      args: {RENDER: "1"}
    environment:
      CRAWL_RENDER_MODE: auto
      HOME: /tmp  # Chromium writes there, and the rest is read-only.

volumes:
  data:
