#!/bin/sh
# One container of the compose file's cluster:  node.sh head | worker | driver [the arguments of crawl]
set -eu
: "${RAY_AUTH_TOKEN:?set it to a secret, such as the output of: openssl rand -hex 32}"
export RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
role=$1
shift
small=--object-store-memory=100000000  # Amble keeps next to nothing there.
case $role in
head)
    exec ray start --block "$small" --head --include-dashboard=false --num-cpus=0 ;;
worker)
    # A container's address may change, so its shards are pinned to a name that stays with its volume.
    [ -s node-name ] || python -c 'import secrets; print(secrets.token_hex(6))' > node-name
    exec ray start --block "$small" --address "$CRAWL_CLUSTER" --num-cpus=1 --resources "{\"disk:$(cat node-name)\": 1}" ;;
driver)
    ray start "$small" --address "$CRAWL_CLUSTER" --num-cpus=0 >&2
    exec crawl "$@" ;;
*)
    echo "node.sh: $role is none of head, worker and driver" >&2
    exit 2 ;;
esac
