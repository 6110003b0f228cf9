# A wiki: DokuWiki, which anyone may read and only users may edit.
# Some of Debian's links lead to packages that we do without.
cp --archive --dereference /usr/share/dokuwiki www || test -f www/doku.php
rm -f www/inc/preload.php www/.htaccess  # They point at the system's own wiki.
cp --archive --dereference /etc/dokuwiki www/conf
mkdir -p www/data/{pages,attic,media,media_attic,meta,media_meta,cache,index,locks,tmp,log}
cat > www/conf/local.php <<'END'
<?php
$conf['title'] = 'Wiki';
$conf['savedir'] = DOKU_INC . 'data';
$conf['useacl'] = 1;
$conf['superuser'] = '@admin';
$conf['updatecheck'] = 0;
$conf['dnslookups'] = 0;
// A page is marked noindex and nofollow for five days after an edit. Act as if ours had aged.
$conf['indexdelay'] = 0;
END
printf '* @ALL 1\n* @user 8\n' > www/conf/acl.auth.php
: > www/conf/users.auth.php
/usr/bin/python3 "$SOURCE/edits.py" | php "$SOURCE/fill.php"
