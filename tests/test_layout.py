"""What tests share lives in tests/support, and fixtures come from a conftest by their names."""

import ast

import pytest

from tests.support.server import ROOT


def imports_from_tests(source):
    """The names that are imported from a test file or a conftest, or that are one."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{node.module or ''}.{alias.name}" for alias in node.names]
    return [name for name in names if any(part == "conftest" or part.startswith("test_") for part in name.split("."))]


def test_no_file_imports_from_a_test_file_or_a_conftest():
    paths = [path for path in (ROOT / "tests").rglob("*.py") if "node_modules" not in path.parts]
    found = [(path, name) for path in paths for name in imports_from_tests(path.read_bytes())]
    assert paths
    assert found == []


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("from core.test_a import B", ["core.test_a.B"]),
        ("from tests.core import test_a", ["tests.core.test_a"]),
        ("from .conftest import play", ["conftest.play"]),
        ("def f():\n    import tests.conftest", ["tests.conftest"]),
        ("from tests.support.tools import GOOD", []),
    ],
)
def test_such_an_import_is_seen_in_any_form(source, found):
    assert imports_from_tests(source) == found
