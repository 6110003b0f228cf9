import ast
import re
from functools import cache
from pathlib import Path

from crawler import Crawl

ROOT = Path(__file__).parents[1] / "crawler"
ORDER = """cache clock errors extras spelling disk memory model config policy sandbox content extract net store frontier
           render engine run insight identity export report api cli""".split()


@cache
def _imports(path):
    nodes = ast.walk(ast.parse(path.read_bytes()))
    return [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]


def test_imports_point_one_way():
    upward = []
    for path in ROOT.rglob("*.py"):
        if path.parent == ROOT and path.stem.startswith("__"):
            continue
        above = ORDER[ORDER.index(path.relative_to(ROOT).parts[0].removesuffix(".py")) + 1 :]
        for node in _imports(path):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("crawler"):
                parts = node.module.split(".")[1:2] or [name.name for name in node.names]
                upward += [(path.name, part) for part in parts if part in above]
    assert upward == []


def _importers(module):
    """The files of the package that import a module, or anything in it."""
    found = set()
    for path in ROOT.rglob("*.py"):
        for node in _imports(path):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            if any(f"{prefix}{name.name}.".startswith(module + ".") for name in node.names):
                found.add(path.relative_to(ROOT).as_posix())
    return found


def test_one_place_knows_ray_and_one_file_the_inside_of_aiohttp():
    assert {name.rpartition("/")[0] for name in _importers("ray")} == {"run/ray"}
    assert _importers("aiohttp.client_proto") | _importers("aiohttp.connector") == {"net/aiohttp_internals.py"}


def test_only_the_frontier_is_handed_the_queues_and_the_hosts():
    table = re.compile(r"store\.(urls|sites|histories|outside)\b(?! import)")
    users = {path.relative_to(ROOT).parts[0] for path in ROOT.rglob("*.py") if table.search(path.read_text())}
    assert users == {"frontier"}
    for private in ("schedule", "hosts", "heads", "intake", "results", "robots", "upkeep"):
        assert {name.partition("/")[0] for name in _importers(f"crawler.frontier.{private}")} == {"frontier"}


def test_every_public_method_of_a_crawl_is_documented():
    assert [name for name, method in vars(Crawl).items() if name[0] != "_" and not method.__doc__] == []
