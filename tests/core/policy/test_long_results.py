"""Results that are very many, or long and cut off. Read in quadratic time, these would take minutes."""

import json
from datetime import UTC, datetime

import pytest

from proxy.core.check.results import Result, fruitless
from proxy.core.model.history import History, Message, PastCall
from proxy.core.policy.conversation import Conversation, Passage
from proxy.core.policy.records import record_in

NOTES = json.dumps([{"note": "none"}] * 50_000)


@pytest.mark.parametrize("start", ['{"id": "A-17", "notes": ', "id='A-17' notes="], ids=["json", "pydantic"])
def test_a_result_that_is_cut_off_in_a_string_has_no_fields(start):
    assert record_in(start + json.dumps(NOTES)[:-5]) is None


def test_a_value_before_the_cut_is_still_read_through_its_escapes():
    text = json.dumps({"city": "Tromsø", "notes": NOTES})[:-5]
    conversation, passages = Conversation(History(), None, datetime.now(UTC)), [Passage(Message("tool", text))]
    assert [conversation.states(city, passages) for city in ("Tromsø", "Bodø")] == [True, False]


def test_among_thousands_of_calls_with_one_result_only_those_made_before_are_repeats():
    arguments = [json.dumps({"id": number, "all": True}) for number in range(20_000)]
    arguments += ['{"all":true,"id":7.0}', '{"all":1,"id":8}']
    calls = tuple(PastCall(f"c{at}", "close", text, "ok") for at, text in enumerate(arguments))
    history = History(tuple(Message("tool", "ok", at) for at in range(len(calls))), calls)
    assert fruitless(history, 10_002) == [Result("c20000", "close", '{"all":true,"id":7.0}', False)]
