<?php
// Makes the edits on standard input.
$_SERVER['HTTP_HOST'] = '127.0.0.1:' . getenv('PORT');
define('DOKU_INC', getcwd() . '/www/');
define('NOSESSION', true);
require DOKU_INC . 'inc/init.php';

$edits = json_decode(file_get_contents('php://stdin'));
$revision = 0;
foreach ($edits as $edit) {
    if ($edit->revision != $revision) {
        sleep(1);  // A revision is named by its second.
        $revision = $edit->revision;
    }
    $_SERVER['REMOTE_USER'] = $edit->author;
    $ID = $edit->page;
    saveWikiText($edit->page, $edit->text, 'Expand');
}
foreach (array_unique(array_column($edits, 'page')) as $page) {
    idx_addPage($page);
}
