import pickle
from dataclasses import dataclass
from typing import TYPE_CHECKING

from crawler.sandbox.functions import packed

if TYPE_CHECKING:
    from crawler import Page


def test_a_function_may_be_annotated_with_what_only_a_type_checker_imports():
    @dataclass
    class Row:
        page: Page

        def twice(self) -> list[Page]:
            return [self.page] * 2

    def extract(page: Page) -> list[Page]:
        return Row(page).twice()

    assert pickle.loads(packed(extract))("a page") == ["a page", "a page"]
