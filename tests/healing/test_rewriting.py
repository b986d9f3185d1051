"""What holds for every row of the table."""

import copy
import json
import random
import re

import pytest

from proxy.dialects.known import DIALECTS
from proxy.healing.rewriting import heal
from tests.support.refusing import SYSTEM, USER, choice_of, message, past_call, result, text_part
from tests.support.server import ROOT
from tests.support.shop import FOUND, history
from tests.support.tools import TICKET, asking_for, tool

every_dialect = pytest.mark.parametrize("dialect", DIALECTS, ids=lambda dialect: dialect.name)
ODD_VALUES = [None, True, 3, "", "x", [], [None], [{}], {}, {"type": []}, {"type": "text"}]


def busy_request(api):
    schema = tool("", a={"$ref": "#/$defs/a"}, b={"enum": [1]}, c={"anyOf": [True]})["parameters"] | {
        "$defs": {"a": {}}
    }
    if api in ("ollama", "gemini"):
        tools = [{"type": "function", "function": {"name": "a.b", "parameters": schema}}]
        said = {"contents" if api == "gemini" else "messages": [*history(api, FOUND), past_call("chat")]}
        return said | {"tools": tools} | asking_for(api, TICKET["parameters"])
    offered = {"name": "a.b", "input_schema" if api == "messages" else "parameters": schema}
    tools = {
        "chat": [{"type": "function", "function": offered}, {"type": "custom", "custom": {"name": "c"}}],
        "responses": [{"type": "namespace", "name": "n", "tools": [{"type": "function", **offered}]}],
        "messages": [offered],
    }
    words = message(api, "user", [text_part(api, "Hello.")])
    said = [SYSTEM, USER, words, SYSTEM, past_call(api), result(api, [text_part(api, "Sunny.")]), words]
    request = {"model": "m", "input" if api == "responses" else "messages": said, "tools": tools[api]}
    return request | {"tool_choice": choice_of(api, "a.b")} | asking_for(api, TICKET["parameters"])


def places_in(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


@every_dialect
def test_a_malformed_request_is_healed_or_left_and_never_fails_here(dialect):
    chance = random.Random(1)
    for _ in range(600):
        body = json.loads(json.dumps(busy_request(dialect.name)))
        for holder, key in chance.sample(list(places_in(body)), 2):
            holder[key] = copy.deepcopy(chance.choice(ODD_VALUES))
        wanted = chance.sample(dialect.healings, len(dialect.healings) // 2)
        healed = heal(dialect.read_request(json.dumps(body).encode()), dialect.healings, wanted)
        assert (json.loads(healed.request.body) != body) <= bool(healed.applied)


@every_dialect
def test_no_rewrite_changes_the_body_that_it_is_given(dialect):
    body = busy_request(dialect.name)
    before = copy.deepcopy(body)
    changed = [row.name for row in dialect.healings if row.rewrite(body) != before]
    assert (body, "schema-ref" in changed) == (before, dialect.name != "gemini")


def test_the_manual_lists_every_healing():
    listed = re.findall(r"^\| `([a-z-]+)` \|", (ROOT / "docs" / "clients.md").read_text(encoding="utf-8"), re.M)
    assert sorted(listed) == sorted({row.name for dialect in DIALECTS for row in dialect.healings})
