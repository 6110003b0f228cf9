<?php
// Makes the edits on standard input. The articles are the true pages.
require '/usr/share/mediawiki/maintenance/Maintenance.php';

class Fill extends Maintenance {
    public function execute() {
        $truth = [];
        foreach (json_decode(file_get_contents('php://stdin')) as $edit) {
            $title = Title::newFromText($edit->title);
            $user = User::newFromName($edit->author);
            if (!$user->getId()) {
                $user->addToDatabase();
            }
            MWTimestamp::setFakeTime($edit->date);
            $content = ContentHandler::makeContent($edit->text, $title);
            WikiPage::factory($title)->doUserEditContent($content, $user, 'Expand');
            DeferredUpdates::doUpdates();
            if ($title->inNamespace(NS_MAIN) && !$title->isMainPage()) {
                $truth[] = $title->getLocalURL() . "\n";
            }
        }
        file_put_contents('truth.txt', array_unique($truth));
    }
}

$maintClass = Fill::class;
require RUN_MAINTENANCE_IF_MAIN;
