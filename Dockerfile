# Debian 13 has OpenSSL 3.5, whose handshakes cost far less than those of 3.0.
FROM python:3.14-slim-trixie

# With --build-arg RENDER=1 the image has Chromium, for --render.
ARG RENDER=
RUN if [ -n "$RENDER" ]; then \
        apt-get update \
        && apt-get install --yes --no-install-recommends chromium-headless-shell fonts-liberation \
        && rm -r /var/lib/apt/lists; \
    fi

WORKDIR /src
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY crawler crawler
RUN python -m pip install --no-cache-dir --constraint requirements.lock ".${RENDER:+[render]}" \
    && useradd --uid 10001 --user-group amble \
    && install --directory --owner amble --group amble /data

# A named volume takes its owner from this folder.
USER amble
WORKDIR /data
VOLUME /data
ENV CRAWL_DIR=/data
ENTRYPOINT ["crawl"]
