import ast
import re

import pytest

from tests.support.process import ROOT

LAYERS = {"core": 0, "store": 1, "runtime": 2, "web": 3, "api": 4, "pages": 4}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_one_way_and_handlers_hold_no_sql(layer):
    for path in (ROOT / "botboard" / layer).rglob("*.py"):
        for top, second, *_ in (f"{name}.".split(".") for name in imports(path)):
            assert top != "botboard" or LAYERS.get(second, 0) <= LAYERS[layer], path
            assert top != "aiohttp" or LAYERS[layer] >= LAYERS["web"], path
        if LAYERS[layer] > LAYERS["store"]:
            assert not re.search(r"\.execute\(|\bSELECT\b", path.read_text()), path
