"""The manual's pages, and the examples in them."""

import re
from typing import NamedTuple

from tests.support.server import ROOT

PAGES = [ROOT / name for name in ("README.md", "CHANGELOG.md", "benchmarks/README.md")]
PAGES += sorted((ROOT / "docs").glob("*.md"))


class Example(NamedTuple):
    language: str
    text: str
    # What a `text` block right after it shows, or None.
    output: str | None

    @property
    def file_name(self):
        named = re.match(r"# (\w+\.yaml)\n", self.text)
        return named and named[1]


def examples_in(page):
    block = r"^```([^\n]*)\n(.*?)^```\n"
    output = r"(?:\n```text\n(.*?)^```\n)?"
    found = re.finditer(block + output, page.read_text(encoding="utf-8"), re.S | re.M)
    return [Example(*one.groups()) for one in found]


def name_of(page):
    return page.relative_to(ROOT).as_posix()
