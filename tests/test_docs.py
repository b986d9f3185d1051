"""The docs name what the code has, and their links and examples work."""

import re

import pytest

from proxy.config.documents import read_document
from proxy.config.settings import Settings
from tests.support.server import ROOT
from tool_registry.forms import read_tool

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(path):
    return (ROOT / path).read_text(encoding="utf-8")


def in_source(pattern, folder):
    found = {name for path in (ROOT / folder).rglob("*.py") for name in re.findall(pattern, text_of(path))}
    assert found
    return found


def absent(names, page):
    return sorted(name for name in names if f"`{name}`" not in text_of(f"docs/{page}.md"))


def test_every_flag_is_described():
    assert absent((f"--{name.replace('_', '-')}" for name in Settings.model_fields), "settings") == []


def test_every_repair_is_described():
    names = in_source(r'(?:Repair\(|RepairRule\(|repairs\[)"([a-z-]+)"', "proxy")
    assert absent(names, "repairs") == []


def test_every_error_code_is_described():
    assert absent(in_source(r'\b[45]\d\d, "([a-z_]+)"', "proxy"), "api") == []


def test_the_policy_example_can_be_registered():
    example = re.search(r"```yaml\n(.*?)```", text_of("docs/tools.md"), re.S)[1]
    assert read_tool(read_document(example.encode())).policy.is_critical(("budget",))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
