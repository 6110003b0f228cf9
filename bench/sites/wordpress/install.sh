# A blog: WordPress with the theme Twenty Twenty-One, and dated permalinks.
database=(--no-defaults --user=root --datadir="$PWD/mariadb" --innodb-log-file-size=8M)
mariadb-install-db "${database[@]}" --skip-test-db
mariadbd "${database[@]}" --socket="$PWD/db.sock" --skip-networking --innodb-flush-log-at-trx-commit=0 &
trap 'kill $!; wait' EXIT
until [ -S db.sock ]; do
  kill -0 $!
  sleep 0.1
done
mariadb --socket=db.sock --execute "create database wp; grant all on wp.* to wp@localhost identified by 'wp'"

# Some of Debian's links lead to packages that we do without.
cp --archive --dereference /usr/share/wordpress www || test -f www/index.php
cat > www/wp-config.php <<END
<?php
define('DB_NAME', 'wp');
define('DB_USER', 'wp');
define('DB_PASSWORD', 'wp');
define('DB_HOST', 'localhost:$PWD/db.sock');
define('DB_CHARSET', 'utf8mb4');
define('WP_HOME', '$URL');
define('WP_SITEURL', '$URL');
define('WP_DEFAULT_THEME', 'twentytwentyone');
define('WP_HTTP_BLOCK_EXTERNAL', true);
define('DISABLE_WP_CRON', true);
\$table_prefix = 'wp_';
require_once ABSPATH . 'wp-settings.php';
END
php "$SOURCE/setup.php"
/usr/bin/python3 "$SOURCE/posts.py" | php "$SOURCE/fill.php"
