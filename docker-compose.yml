# Put your seeds in config/seeds.txt, then:  CRAWL_CONTACT=you@example.org docker compose up
services:
  crawl:
    build: .
    command: ["--seeds", "/config/seeds.txt", "--config", "/config/research.yaml"]
    environment:
      CRAWL_CONTACT: ${CRAWL_CONTACT:-}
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

volumes:
  data:
