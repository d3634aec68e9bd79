"""Imports point down the table in docs/architecture.md."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def imported(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_down_and_only_the_store_knows_redis():
    rows = re.findall(r"(?m)^\| (`.*?) \|", (ROOT / "docs/architecture.md").read_text())
    depths = {part: depth for depth, row in enumerate(rows) for part in re.findall(r"\w+", row)}
    files = [file for file in ROOT.glob("streamfilter/**/*.py") if file.parent != ROOT]
    for file in files:
        part = file.relative_to(ROOT / "streamfilter").parts[0].removesuffix(".py")
        if part.startswith("__"):
            continue
        for name in imported(file):
            package, _, inner = name.partition(".")
            assert part == "store" or package not in ("redis", "hiredis"), file
            if package == "streamfilter" and inner != "__version__":
                assert depths[inner.partition(".")[0]] >= depths[part], (file, name)
