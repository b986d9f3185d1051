"""No argument's value reaches the log, however a check fails on it."""

import json

from tests.support.script import Says, call
from tests.support.server import eventually
from tests.support.tools import chat_request, tool

RULES = [
    "timestamp(args.d) > timestamp(today)",
    "duration(args.d) > duration('1h')",
    "timestamp(today).getHours(args.d) > 1",
    "int(args.d) > 1 || double(args.d) > 1",
    "'a'.matches(args.d + '[[a--b](')",
    "{'a': true}[args.d]",
    "size(args.d) < args.d",
]


def test_a_rule_that_fails_on_a_value_does_not_log_it(start, provider, tmp_path):
    definition = tool("book", d="string", e="string")
    policy = {"rules": [{"check": rule} for rule in RULES], "fields": {"e": {"default_expr": "string(int(args.d))"}}}
    (tmp_path / "book.json").write_text(json.dumps(definition | {"policy": policy}))
    own = start("--tools", tmp_path / "book.json", "--max-retries", 0)
    # The long one is checked in a spare process.
    for value in ("PRIVATE-42", "PRIVATE-42" * 20_000):
        provider.play(Says(call("book", d=value)))
        request = chat_request() | {"tools": [{"type": "function", "function": definition}]}
        request_id = own.http.post("/v1/chat/completions", json=request).headers["x-toolmend-id"]
        (line,) = eventually(lambda request_id=request_id: own.log_lines(id=request_id))
        assert line["outcome"] == "exhausted"
    assert "PRIVATE" not in own.log
