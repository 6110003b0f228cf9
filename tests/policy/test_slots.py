import pytest

from crawler.errors import UsageError
from crawler.extract.seeds import typed
from crawler.policy import domains
from crawler.run import prepare
from crawler.run.shards import opened
from crawler.store.folder import Folder


def test_the_state_of_another_crawl_is_neither_read_nor_written(tmp_path):
    ours, theirs = Folder(tmp_path / "ours"), Folder(tmp_path / "theirs")
    for folder in (ours, theirs):
        with prepare.prepared(folder, [], [typed("http://a.test/")], print):
            pass
    theirs.database(0, 1).replace(ours.database(0, 1))
    with pytest.raises(UsageError, match="part of another crawl"), opened(ours):
        pass
    with pytest.raises(UsageError, match="part of another crawl"):
        prepare.retry(ours)


def test_a_public_suffix_counts_in_punycode_too():
    assert domains.registered("www.shop.xn--55qx5d.cn") == "shop.xn--55qx5d.cn"
