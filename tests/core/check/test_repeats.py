"""When a call is the same as one that has run."""

import json

import pytest

from proxy.core.check.repeats import repeats
from proxy.core.model.history import PastCall

BOOKED = {"title": "Standup", "with": ["Ada", "Kim"], "room": {"floor": 2}, "minutes": 30}


def is_repeat(arguments, past=BOOKED, **options):
    return repeats([("book", json.dumps(arguments))], [PastCall("a", "book", json.dumps(past), "Done.")], **options)[0]


@pytest.mark.parametrize(
    "change",
    [
        {"with": ["kim", "ada"]},
        {"with": '["Ada", "Kim"]'},
        {"minutes": "30.0"},
        {"room": {"Floor": 2, "wing": None}},
        {"room": {"floor": 2, "wing": "east"}},
    ],
    ids=str,
)
def test_another_spelling_is_the_same_call(change):
    assert is_repeat(BOOKED | change)


@pytest.mark.parametrize("change", [{"with": ["Ada"]}, {"minutes": 30.5}, {"room": {"floor": 3}}], ids=str)
def test_another_value_is_another_call(change):
    assert not is_repeat(BOOKED | change)


def test_calls_with_no_field_in_common_differ_unless_one_has_none():
    assert (is_repeat({"id": 7}), is_repeat({"force": False}, past={})) == (False, True)


def test_a_field_in_place_of_another_makes_a_new_call_unless_most_are_shared():
    assert not is_repeat({"id": 7, "status": "closed"}, past={"id": 7, "title": "Leak"})
    assert is_repeat({"title": "Standup", "minutes": 30, "online": False})


def test_a_longer_text_is_a_rewording_only_among_values_that_agree():
    longer = {"title": "Team standup"}
    assert (is_repeat(BOOKED | longer, or_reworded=False), is_repeat(BOOKED | longer)) == (False, True)
    assert not is_repeat({"path": "/src/main"}, past={"path": "/src"})
