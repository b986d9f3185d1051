"""`toolmend test`, which holds a tool's rules to a file of cases."""

import json

import pytest

from tests.support.manual import examples_in
from tests.support.server import ROOT, toolmend
from tests.support.shop import LIMIT, policy

AIRLINE = ROOT / "examples" / "airline"


def test_the_airlines_cases_pass():
    done = toolmend("test", AIRLINE / "cases.yaml", "--tool", AIRLINE / "tools")
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_manuals_example_passes(tmp_path):
    for example in examples_in(ROOT / "docs/rules.md"):
        if example.file_name:
            (tmp_path / example.file_name).write_text(example.text, "utf-8")
    done = toolmend("test", "cases.yaml", "--tool", "refund.yaml", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("cases", "status", "said"),
    [
        ("\ufeff- call: {name: refund, args: {amount: 500}}\r\n  expect: denied\r\n", 0, "1 of 1"),
        ("- {name: big, call: {name: refund, args: {amount: 500}}, expect: valid}", 1, "MISS big: expected valid"),
        ("- {call: {name: refund, args: {amount: 500}}, expect: denied, rule: other}", 1, "break the rule other"),
        ("- {call: {name: refnud}, expect: invalid}", 1, "no tool or pattern"),
        ("- {call: {name: refund}, expect: fine}", 2, "cases.yaml: case 1: expect"),
        ("# nothing yet", 2, "holds no cases"),
    ],
)
def test_the_command_tells_a_miss_from_a_bad_file(tmp_path, cases, status, said):
    (tmp_path / "tool.json").write_text(json.dumps(policy(LIMIT)))
    (tmp_path / "cases.yaml").write_bytes(cases.encode())
    done = toolmend("test", "cases.yaml", "--tool", "tool.json", cwd=tmp_path)
    assert (done.returncode, said in done.stdout + done.stderr) == (status, True)
