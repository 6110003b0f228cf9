# A wiki: MediaWiki on SQLite, with the skin Vector.
maintenance=/usr/share/mediawiki/maintenance
export MW_CONFIG_FILE=$PWD/LocalSettings.php
mkdir cache
php $maintenance/install.php --confpath "$PWD" --dbtype sqlite --dbpath "$PWD/db" --dbname wiki \
  --server "$URL" --scriptpath '' --skins Vector --pass "$(head -c 18 /dev/urandom | base64)" Wiki Admin
cat >> LocalSettings.php <<'END'
$wgCacheDirectory = __DIR__ . '/cache';
$wgArticlePath = '/index.php/$1';
$wgPingback = false;
$wgJobRunRate = 0;
END
/usr/bin/python3 "$SOURCE/edits.py" | php "$SOURCE/fill.php"
php $maintenance/runJobs.php --quiet
