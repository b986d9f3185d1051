"""A turn that stops short has its own name in the metrics, the log and the journal."""

import pytest

from tests.support.script import Says
from tests.support.server import eventually
from tests.support.tools import BAD, GOOD, OSLO

ANNOUNCED = "Let me look up the forecast."


def test_the_sdks_get_the_words_and_then_the_call(app, client, provider):
    app.configure(stopped_short="ask")
    provider.play(Says(ANNOUNCED), Says(GOOD), Says("Mild."))
    seen = client.ask()
    assert (seen.text, seen.calls) == (ANNOUNCED, [OSLO])
    assert client.go_on().text == "Mild."


@pytest.mark.parametrize(
    ("answer", "cap", "result", "outcome"),
    [
        (Says(GOOD), 1, "call", "reprompted"),
        (Says("Done."), 1, "no-call", "withdrawn"),
        (Says(BAD), 1, "dropped", "withdrawn"),
        (Says(GOOD), 0, "not-asked", "withdrawn"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_came_of_asking_is_recorded(app, chat, provider, answer, cap, result, outcome):
    app.configure(stopped_short="ask", max_retries=cap)
    provider.play(Says(ANNOUNCED), answer)
    chat.ask()
    [row] = app.journal(1, turn="stopped-short")
    assert (row["stopped_short"], row["outcome"], row["faults"][0]["kind"]) == (
        result,
        outcome if row["tool"] else "no-call",
        "stopped-short",
    )
    assert row["tool"] == ("get_weather" if result in ("call", "dropped") else "")
    found = app.server.http.get("/admin/calls", params={"app": app.name, "kind": "stopped-short", "turn": "any"})
    assert found.json()["data"] == [row]
    assert app.metric("toolmend_stopped_short_total", result=result) == app.metric("toolmend_stopped_short_total") == 1
    assert [
        line["stopped_short"] for line in eventually(lambda: app.server.log_lines(app=app.name, message="tool_call"))
    ] == [result]
