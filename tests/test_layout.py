import ast
from pathlib import Path

ORDER = """clock errors disk memo memory model config policy sandbox extract net render store frontier shard run
           insight identity export report api cli""".split()  # noqa: SIM905


def test_imports_point_one_way():
    root = Path(__file__).parents[1] / "crawler"
    upward = []
    for path in root.rglob("*.py"):
        if path.parent == root and path.stem.startswith("__"):
            continue
        above = ORDER[ORDER.index(path.relative_to(root).parts[0].removesuffix(".py")) + 1 :]
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("crawler"):
                parts = node.module.split(".")[1:2] or [name.name for name in node.names]
                upward += [(path.name, part) for part in parts if part in above]
    assert upward == []
