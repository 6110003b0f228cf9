# Put your seeds in config/seeds.txt, then:  CRAWL_CONTACT=you@example.org docker compose up
services:
  crawl:
    profiles: ["", single]  # Only when no other is asked for: two crawls of the same seeds would be twice as rude.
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
    logging: &logging
      driver: json-file
      options:
        max-size: 10m
        max-file: "5"

  # Instead of the above:  docker compose --profile render up
  render:
    extends: crawl
    profiles: !override [render]
    build:
      context: .
      args: {EXTRAS: "export,render"}
    environment:
      CRAWL_RENDER_MODE: auto
      HOME: /tmp  # Chromium writes there, and the rest is read-only.
      TMPDIR: /tmp  # Its profile and its shared memory do not belong on the volume,
      SQLITE_TMPDIR: /data  # but an export's temporary files still do.

  # Or on Ray, as docs/operating.md describes. None of these publishes a port.
  head: &node
    profiles: [cluster]
    build:
      context: .
      args: {EXTRAS: "export,cluster"}
    entrypoint: [node.sh, head]
    environment:
      RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:-}
      CRAWL_CLUSTER: head:6379
      CRAWL_CONTACT: ${CRAWL_CONTACT:-}
      CRAWL_WORKERS: ${WORKERS:-2}
      HOME: /tmp
      RAY_TMPDIR: /tmp  # Or else each start would leave Ray's logs and sockets in the crawl folder.
    init: true
    shm_size: 256m
    restart: unless-stopped
    ulimits:
      nofile: 65536
    logging: *logging

  worker:
    <<: *node
    entrypoint: [node.sh, worker]
    depends_on: [head]
    deploy:
      replicas: ${WORKERS:-2}
    volumes: [/data]  # Each has its own, with its part of the crawl.

  driver:
    <<: *node
    entrypoint: [node.sh, driver]
    command: ["--seeds", "/config/seeds.txt", "--config", "/config/research.yaml"]
    depends_on: [worker]
    restart: on-failure:20
    stop_grace_period: 30s
    volumes:
      - ./config:/config:ro
      - driver:/data

volumes:
  driver:
  data:
