"""A JSON file whose text arrived as an object."""

import json

import pytest

from tests.support.checking import verdict_on
from tests.support.readings import TEXT, codes

FILE = {"type": "object", "properties": {"path": TEXT, "content": TEXT}}


def test_a_json_file_that_the_server_parsed_gets_its_text_back_as_it_was_spelt():
    text = '{\n  "rate": 1.10,\n  "on":true\n}'
    verdict = verdict_on(f'{{"content": {text}, "path": "conf/app.json"}}', FILE)
    assert (json.loads(verdict.arguments)["content"], verdict.faults) == (text, [])


@pytest.mark.parametrize(
    ("path", "content"),
    [("app.py", {"a": 1}), ("a.json", ["{", "}"]), ("a.json", [{"type": "text", "text": "{}"}])],
)
def test_an_object_that_may_not_be_the_files_text_is_refused(path, content):
    assert codes(verdict_on({"path": path, "content": content}, FILE)) == ["type"]
