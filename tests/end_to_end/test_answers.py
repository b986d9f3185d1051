"""JSON answers through the official SDKs, and what the operator sees of them."""

import json
import threading

from tests.support.script import Says
from tests.support.sdks import first_keep_alive, says_nothing
from tests.support.server import eventually
from tests.support.tools import TICKET, asking_for

RIGHT = {"title": "Leak", "priority": "low"}


def ask(client):
    return client.ask(extra_body=asking_for(client.api, TICKET["parameters"]))


def test_an_answer_is_mended_and_recorded_apart_from_calls(client, provider, app):
    provider.play(Says('```json\n{"title": "Leak", "priority": "Low"}\n```', thinking="Hm."), Says("Good."))
    seen = ask(client)
    assert (json.loads(seen.text), seen.finish, seen.repairs) == (RIGHT, "stop", ["code-fence", "enum-case"])
    (entry,) = app.journal(1)
    assert (entry["tool"], entry["answer"], entry["outcome"]) == ("Ticket", True, "repaired")
    assert app.metric("toolmend_answers_total", schema="Ticket", outcome="repaired") == 1
    assert app.metric("toolmend_answer_repairs_total", repair="enum-case") == 1
    assert app.metric("toolmend_tool_calls_total") + app.metric("toolmend_repairs_total") == 0
    assert eventually(lambda: app.server.log_lines(message="answer", app=app.name))
    assert client.go_on().text == "Good."


def test_a_held_answer_is_reprompted_unseen(client, provider, app):
    app.configure(structured_output="hold")
    provider.play(Says('{"title": "Leak"}'), Says(json.dumps(RIGHT)), Says("Good."))
    seen = ask(client)
    assert (json.loads(seen.text), seen.outcome) == (RIGHT, "reprompted")
    assert client.go_on().text == "Good."


def test_answers_can_be_left_alone(client, provider, app):
    app.configure(structured_output="off")
    provider.play(Says("No JSON here."))
    assert ask(client).text == "No JSON here."


def test_a_held_answer_keeps_the_stream_alive(api, app, provider):
    app.configure(structured_output="hold")
    provider.play(Says('{"title": ', gate=threading.Event()))
    assert says_nothing(first_keep_alive(app, api, **asking_for(api.api, TICKET["parameters"])))
