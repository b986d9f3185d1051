"""A request's schema and a registered one that no call can satisfy together."""

import pytest

from tests.support.playbook import Playbook
from tests.support.results import exhausted, reprompted, result_of
from tests.support.script import Says, call
from tests.support.tools import tool

chat = Playbook()


OLD = tool("pay", ["to"], closed=True, to="string")
NEW = tool("pay", ["to", "currency"], to="string", currency="string")


@pytest.mark.parametrize("made", [call("pay", to="A"), call("pay", to="A", currency="EUR")])
@pytest.mark.parametrize(
    ("offered", "registered"),
    [(NEW, OLD), (OLD, NEW), (NEW, tool("pay", currency="object")), (NEW, OLD | {"policy": {"unknown_keys": "drop"}})],
)
def test_schemas_that_conflict_cost_no_retry(offered, registered, made):
    played = chat(Says(made), tools=[offered], policies=[registered])
    assert result_of(played) == exhausted(
        text="I can't do that at the moment, because a tool is set up wrongly.", attempts=1
    )
    assert played.first_calls[0].conflicts == ["currency"]
    error = chat(Says(made), tools=[offered], policies=[registered], on_exhausted="error").error
    assert error.message.startswith("toolmend: schema_conflict")


def test_a_conflict_is_found_inside_a_list():
    old, new = (tool("batch", items={"type": "array", "items": one["parameters"]}) for one in (OLD, NEW))
    played = chat(Says(call("batch", items=[{"to": "A"}])), tools=[new], policies=[old])
    assert (played.attempts, played.first_calls[0].conflicts) == (1, ["items.*.currency"])


def test_a_registration_that_is_only_stricter_is_no_conflict():
    optional = tool("pay", ["to"], to="string", currency="string")
    replies = Says(call("pay", to="A", currency="EUR")), Says(call("pay", to="A"))
    assert result_of(chat(*replies, tools=[optional], policies=[OLD])) == reprompted(call("pay", to="A"))
