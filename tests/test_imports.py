import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("modules", "needless"),
    [
        ("sandbox.child extract.parser_process extract.documents export.articles", "asyncio pydantic numpy"),
        ("cli.main cli.status cli.cat", "aiohttp rich lxml"),
        ("cli.running run.local", "rich turbohtml lxml"),
    ],
)
def test_a_process_starts_without_the_slow_libraries_that_it_does_not_use(modules, needless):
    code = "".join(f"import crawler.{name}\n" for name in modules.split()) + "import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert [name for name in needless.split() if name in loaded] == []
