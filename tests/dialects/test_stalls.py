"""What the session needs to know of a reply that has no text and no call."""

import pytest

from tests.support import chat_provider
from tests.support.playbook import Playbook
from tests.support.script import Says, Sends
from tests.support.tools import GOOD, OSLO


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_a_turn_has_its_reasoning(api, stream):
    turn = Playbook(api, stream)(Says("Hello.", thinking="Let me see what is asked.")).turn
    assert (turn.reasoning, turn.announced_calls) == ("Let me see what is asked.", False)


@pytest.mark.parametrize(
    "fields",
    [
        {"reasoning": "Hm.", "reasoning_details": [{"type": "reasoning.text", "text": "Hm."}]},
        {"reasoning_details": [{"type": "reasoning.encrypted", "data": "x"}, {"summary": "Hm."}]},
        {"thinking_blocks": [{"type": "thinking", "thinking": "Hm."}]},
        {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}, {"text": "Hi"}]},
    ],
)
def test_reasoning_is_read_once_wherever_a_provider_puts_it(fields):
    reply = Sends(chat_provider.completion({"content": "Hi"} | fields, finish="stop"))
    assert Playbook()(reply).turn.reasoning == "Hm."


@pytest.mark.parametrize("api", ["chat", "messages"])
def test_a_finish_announces_calls(api):
    assert Playbook(api)(Says(GOOD)).turn.announced_calls


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("thinking", [None, "I should look it up."])
@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_a_call_can_follow_a_first_turn_that_said_nothing(api, thinking, stream):
    forced = {"tool_choice": {"type": "any"} if api == "messages" else "required"}
    played = Playbook(api, stream)(Says(thinking=thinking), Says(GOOD), request=forced)
    assert (played.calls, played.finish) == ([OSLO], "calls")
    assert played.turn.reasoning == (thinking or "")
