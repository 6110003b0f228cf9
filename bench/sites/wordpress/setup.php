<?php
// What the installer's web form does.
define('WP_INSTALLING', true);
$_SERVER['HTTP_HOST'] = '127.0.0.1:' . getenv('PORT');
function wp_mail() { return true; }
require 'www/wp-load.php';
require_once ABSPATH . 'wp-admin/includes/upgrade.php';

wp_install('Blog', 'admin', 'admin@example.org', true);
update_option('permalink_structure', '/%year%/%monthnum%/%day%/%postname%/');
