# Debian 13 has OpenSSL 3.5, whose handshakes cost far less than those of 3.0. Ray has no build for Python 3.15.
FROM python:3.14-slim-trixie

# A list such as export,render,cluster. With render, the image has Chromium too.
ARG EXTRAS=export
RUN if echo "$EXTRAS" | grep --quiet render; then \
        apt-get update \
        && apt-get install --yes --no-install-recommends chromium-headless-shell fonts-liberation \
        && rm -r /var/lib/apt/lists; \
    fi

WORKDIR /src
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY crawler crawler
COPY docker/node.sh /usr/local/bin/
RUN python -m pip install --no-cache-dir --constraint requirements.lock ".[$EXTRAS]" \
    && useradd --uid 10001 --user-group amble \
    && install --directory --owner amble --group amble /data

# A named volume takes its owner from this folder.
USER amble
WORKDIR /data
VOLUME /data
ENV CRAWL_DIR=/data
# An export's temporary files may be as large as the crawl, and a container's /tmp is often memory.
ENV TMPDIR=/data
ENTRYPOINT ["crawl"]
