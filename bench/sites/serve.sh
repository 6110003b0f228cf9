# Serves the site in the current folder on 127.0.0.1:$PORT until it is terminated.
set -euo pipefail
export SITE=$PWD
trap 'kill $(jobs -p) 2>/dev/null; wait' EXIT
trap exit INT TERM

await_socket() {
  until [ -S "$1" ]; do
    kill -0 $!  # Fails if what should open it has died.
    sleep 0.1
  done
}

rm -f ./*.sock httpd.pid
mkdir -p www
if [ -d mariadb ]; then
  mariadbd --no-defaults --user=www-data --datadir="$SITE/mariadb" --socket="$SITE/db.sock" \
    --skip-networking --innodb-log-file-size=8M &
  await_socket db.sock
fi
if [ -f project/wsgi.py ]; then
  venv/bin/gunicorn --preload --no-control-socket --user www-data --group www-data \
    --bind "unix:$SITE/app.sock" project.wsgi &
  await_socket app.sock
fi
# In a session of its own, since Apache signals its whole process group when it stops.
setsid apache2 -d "$SITE" -f "$SOURCE/../apache.conf" -DFOREGROUND &
wait $!
