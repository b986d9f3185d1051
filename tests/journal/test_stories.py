"""A row tells each attempt, what the model was told, and what the app got or why it got nothing."""

import random
import re
from collections import Counter
from typing import get_args

import pytest

from proxy.core.decide.decisions import Ending
from proxy.core.decide.outcomes import CallSource
from proxy.core.model.findings import Kind, Outcome
from proxy.dialects.known import DIALECTS
from proxy.journal.vocabulary import vocabulary
from tests.journal.scenes import FALLBACK, TIME, TOOLS, play_calls
from tests.support.playbook import Playbook
from tests.support.script import Call, Says, call, fails
from tests.support.server import ROOT
from tests.support.tools import BAD, GOOD, SLOPPY, TICKET, asking_for, chat_request


def play(*replies, **options):
    return Playbook()(*replies, tools=TOOLS, **options)


def test_the_rows_say_that_the_app_got_exactly_the_calls_that_it_got(journal, generated):
    chance, origins = random.Random(0), Counter()
    for _ in range(generated // 3):
        played = play_calls(chance)
        rows = journal.rows_of(played)
        got = [(sent.name, sent.arguments) for sent in played.turn.calls] if played.turn else []
        said = [(row["delivered"]["name"], row["delivered"]["arguments"]) for row in rows if row["delivered"]]
        assert Counter(map(_without_spaces, said)) == Counter(map(_without_spaces, got)), rows
        assert all(row["ending"] for row in rows)
        assert len(played.first_calls) == sum(row["origin"] == "first-reply" for row in rows)
        origins.update(row["origin"] for row in rows)
    assert origins.keys() == set(get_args(CallSource))


def _without_spaces(sent):
    """The Messages API carries arguments as an object, whose spacing is the provider's."""
    return sent[0], sent[1].replace(" ", "")


@pytest.mark.parametrize(
    ("replies", "options", "expected"),
    [
        ([Says(BAD), Says(TIME)], {}, [("get_weather", "change-of-course"), ("get_time", "delivered")]),
        ([Says(BAD), Says(GOOD, TIME)], {}, [("get_weather", "delivered"), ("get_time", "delivered")]),
        ([Says(BAD), Says("Which day?")], {}, [("get_weather", "words")]),
        ([Says(BAD, TIME), Says("Which day?")], {}, [("get_weather", "words"), ("get_time", "sibling")]),
        ([Says(BAD, TIME), Says(BAD)], {}, [("get_weather", "cap"), ("get_time", "sibling")]),
        ([Says(BAD)], {"on_exhausted": "error"}, [("get_weather", "cap")]),
        ([Says(BAD)], {"on_exhausted": "passthrough"}, [("get_weather", "passed-through")]),
        ([Says(BAD)], {"policies": FALLBACK}, [("get_weather", "fallback"), ("get_time", "delivered")]),
        ([Says(BAD), fails(503)], {}, [("get_weather", "upstream-failed")]),
        ([Says(BAD)], {"mode": "shadow"}, [("get_weather", "observed")]),
    ],
)
def test_a_row_says_how_its_call_ended(journal, replies, options, expected):
    rows = journal.rows_of(play(*replies, **options), journal="summary")
    assert [(row["tool"], row["ending"]) for row in rows] == expected


def test_a_row_has_each_try_as_sent_and_the_words_that_answered_it(journal):
    played = play(Says(Call("GetWeather", BAD.arguments), TIME), Says(SLOPPY, TIME), language="zh")
    weather, clock = journal.rows_of(played)
    first, second = weather["tries"]
    assert (first["name"], first["arguments"], first["asked"]) == ("GetWeather", BAD.arguments, "reprompt")
    assert [first["feedback"], clock["tries"][0]["feedback"]] == played.requests[1].feedback
    assert (second["arguments"], second["feedback"]) == (SLOPPY.arguments, None)
    assert [repair["repair"] for repair in first["repairs"] + second["repairs"]] == ["name-case", "quoted-number"]
    assert weather["delivered"] == {"name": "get_weather", "arguments": GOOD.arguments}


def test_a_call_that_stood_in_a_name_is_shown_as_sent(journal):
    name = "get_time<arg_key>zone</arg_key><arg_value>UTC</arg_value>"
    (row,) = journal.rows_of(play(Says(Call(name, "{}"))))
    assert (row["tries"][0]["name"], row["delivered"]["name"]) == (name, "get_time")


def test_without_values_a_row_still_tells_its_tries(journal):
    (row,) = journal.rows_of(play(Says(call("weather", city="Oslo", days=3)), Says(GOOD)), journal="summary")
    assert [(found["asked"], len(found["faults"])) for found in row["tries"]] == [("reprompt", 1), (None, 0)]
    assert (row["tool"], row["delivered"]) == ("weather", {"name": "get_weather", "arguments": None})
    assert "Oslo" not in str(row)


def test_an_answer_that_goes_out_wrong_is_marked(journal):
    asked = asking_for("chat", TICKET["parameters"])
    (row,) = journal.rows_of(Playbook()(Says("No."), tools=(), request=asked))
    assert (row["answer"], row["ending"], row["delivered"]["arguments"]) == (True, "passed-through", "No.")


def test_a_client_that_leaves_is_told_from_the_cap(app, provider):
    provider.play(Says("Looking.", BAD), Says(GOOD, pause=600))
    with app.server.http.stream("POST", f"{app.url}/v1/chat/completions", json=chat_request(stream=True)) as response:
        lines = response.iter_lines()
        next(line for line in lines if len(provider.requests) > 1)
    assert [row["ending"] for row in app.journal(1)] == ["client-left"]


def test_a_change_of_course_is_in_no_failure_rate(app, provider):
    provider.play(Says(BAD), Says(TIME))
    app.post("chat/completions", json=chat_request(*TOOLS))
    later, first = app.journal(2)
    assert (first["instead"], later["origin"]) == (["get_time"], "change-of-course")
    assert app.metric("toolmend_tool_calls_total") == app.admin("GET", "stats").json()["totals"]["calls"] == 1


def test_every_name_has_its_line():
    names = {table: {term["name"] for term in terms} for table, terms in vocabulary().items()}
    assert names["outcomes"] >= set(get_args(Outcome))
    assert (names["kinds"], names["endings"]) == (set(get_args(Kind)), set(get_args(Ending)))
    healings = {row.name for dialect in DIALECTS for row in dialect.healings}
    assert (names["origins"], names["healings"]) == (set(get_args(CallSource)), healings)
    manual = (ROOT / "docs" / "repairs.md").read_text(encoding="utf-8")
    assert names["repairs"] == set(re.findall(r"^\|(?: \w+)? \| `([a-z-]+)` \|", manual, re.M))
