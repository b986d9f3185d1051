"""In Responses, a message whose phase is `commentary` is no part of a JSON answer."""

import json

import openai
import pytest

from tests.support.playbook import Playbook
from tests.support.responses_provider import events_of, new_id, response
from tests.support.script import Sends
from tests.support.tools import TICKET, asking_for

RIGHT = '{"title": "Leak", "priority": "low"}'
DRAFT = 'Trying {"title": "Drip", "priority": "high"} first.'
ASKING = asking_for("responses", TICKET["parameters"])


def message(phase, text):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "id": new_id("msg"), "role": "assistant", "phase": phase, "content": content}


def reply(stream, commentary, answer):
    whole = response([message("commentary", commentary), message("final_answer", answer)])
    return Sends(list(events_of(whole)) if stream else whole)


@pytest.fixture
def ask(stream):
    def ask(*replies, **options):
        # The scripted provider has not issued these items, so it is not asked to validate them.
        scripted = [reply(stream, *texts) for texts in replies]
        return Playbook("responses", stream)(*scripted, tools=(), request=ASKING, **options)

    return ask


def messages(played):
    return [(part.wire["phase"], part.text.strip()) for part in played.turn.wire]


@pytest.mark.parametrize("setting", ["auto", "hold"])
@pytest.mark.parametrize("commentary", ["I'll work it out.", DRAFT, '{"title": 1}'])
def test_a_valid_answer_after_commentary_is_untouched(ask, commentary, setting):
    played = ask((commentary, RIGHT), structured_output=setting)
    assert messages(played) == [("commentary", commentary), ("final_answer", RIGHT)]
    assert (played.attempts, played.report, played.outcomes) == (1, None, ["valid"])


def test_a_repaired_answer_keeps_its_phase(ask):
    played = ask((DRAFT, f"```json\n{RIGHT}\n```"))
    [commentary, (phase, answer)] = messages(played)
    assert (commentary, phase, json.loads(answer)) == (("commentary", DRAFT), "final_answer", json.loads(RIGHT))


def test_a_reprompt_sends_each_phase_back(ask):
    played = ask((DRAFT, "I can't tell."), ("Again.", RIGHT))
    assert messages(played) == [("commentary", DRAFT), ("final_answer", RIGHT)]
    assert [item.get("phase") for item in played.requests[1].json["input"]] == [
        None,
        "commentary",
        "final_answer",
        None,
    ]


def test_under_a_policy_no_draft_in_the_commentary_reaches_the_app(ask):
    rule = {"check": "args.priority == 'low'", "message": "Too urgent.", "on_fail": "deny"}
    played = ask((DRAFT, RIGHT), policies=[TICKET | {"policy": {"rules": [rule]}}])
    assert (messages(played), played.attempts) == ([("final_answer", RIGHT)], 1)
    assert b"Drip" not in played.body


def test_commentary_and_the_answer_stream_as_they_come(app, provider):
    events = reply(True, "I'll work it out.", RIGHT).body
    provider.play(Sends([*events[:-1], {"error": {"message": "cut"}}]))
    deltas = []
    with pytest.raises(openai.APIError):
        for event in openai.OpenAI(base_url=f"{app.url}/v1", api_key="k").responses.create(
            model="m", input="Go.", stream=True, **ASKING
        ):
            deltas.append(getattr(event, "delta", ""))
    assert "".join(deltas) == f"I'll work it out.{RIGHT}"
