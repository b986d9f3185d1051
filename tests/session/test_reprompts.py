"""What the model is told, and how far a push is trusted."""

from functools import partial

import pytest

from proxy.errors import ProxyError
from tests.support.playbook import Playbook
from tests.support.script import Call, Says, call, fails
from tests.support.tools import BAD, CLOCK, GOOD, OSLO, WEATHER, tool

FIND = tool(
    "find_clinic",
    ["city", "radius"],
    city="string",
    radius={"type": "integer", "maximum": 50, "description": "How far to search, in km."},
    beds="integer",
    kind={"enum": ["walk_in", "dental"]},
    open_now="boolean",
)
ASKED = "Find a walk in clinic within 5km of Tartu, with 12 beds."
NO_RADIUS, FOUND = call("find_clinic", city="Tartu", beds=12), call("find_clinic", city="Tartu", beds=12, radius=5)
DELIVERED = [("find_clinic", {"city": "Tartu", "beds": 12, "radius": 5})]
QUESTION = Says("How far should I look?")


def history_of(request):
    return request.json.get("messages") or request.json["input"]


def test_feedback_gives_the_description_and_names_a_stray_key(play):
    told = play(Says(call("find_clinic", city="Tartu", city_radius=5)), Says(FOUND), tools=[FIND]).told(1)
    assert "/radius: is required but missing (integer). The field is: How far to search, in km." in told
    assert "/city_radius: is not a declared field" in told
    assert told.index("look in the request first") < told.index("ask the user")


def test_feedback_recalls_the_faults_of_earlier_attempts(play):
    played = play(Says(call("get_weather", days="soon")), Says(BAD), Says(GOOD))
    assert "/city: was wrong in an earlier call" in played.told(2)


def test_the_same_bad_call_is_not_answered_in_the_same_words(play):
    played = play(Says(BAD), Says(BAD), Says(GOOD))
    assert played.calls == [OSLO]
    assert '- city: "Oslo"\n- days: <integer>' in played.told(2).removeprefix(played.told(1))


def test_a_value_that_stands_in_the_request_is_found_with_a_push(play):
    played = play(Says("Let me see.", NO_RADIUS), QUESTION, Says(FOUND), tools=[FIND], said=ASKED)
    assert (played.calls, played.text, played.outcome) == (DELIVERED, "Let me see.", "reprompted")
    first, *_, note = history_of(played.requests[2])
    assert [first, note] == history_of(played.requests[2])
    assert note["content"].startswith("Nothing has run yet.")
    assert "- radius: <integer> How far to search, in km.\nDo not change the user's intent" in note["content"]


@pytest.mark.parametrize(
    "answer",
    [
        Says(call("find_clinic", city="Tartu", beds=12, radius=10)),
        Says(call("find_clinic", city="Tartu", beds=12, radius=12)),
        Says(call("find_clinic", city="Tartu", radius=12)),
        Says(call("find_clinic", city="Tartu", beds=5, radius=12)),
        Says(call("find_clinic", city="Tartu", beds=12, radius=5, open_now=True)),
        Says(call("find_clinic", city="Tartu", beds=12, radius=5, kind="dental")),
        Says(call("get_time", zone="Tartu")),
        Says(NO_RADIUS),
        Says("I still need the distance."),
        Says(""),
        fails(500),
        ProxyError(504, "upstream_timeout", "upstream: silent"),
    ],
    ids=[
        "invented",
        "another field's number",
        "a kept field's number",
        "changed",
        "an added flag",
        "an added option",
        "another tool",
        "still wrong",
        "words again",
        "empty",
        "500",
        "timeout",
    ],
)
def test_a_push_that_cannot_be_checked_leaves_the_models_question(play, answer):
    played = play(Says(NO_RADIUS), QUESTION, answer, tools=[FIND, CLOCK], said=ASKED, max_retries=5)
    assert (played.calls, played.text, played.outcome, played.attempts) == ([], QUESTION.text, "withdrawn", 3)


def test_a_push_gives_the_rejected_calls_all_of_them_and_no_others(play):
    ask = partial(play, tools=[FIND, CLOCK], said=ASKED)
    assert ask(Says(NO_RADIUS), QUESTION, Says(FOUND, call("get_time", zone="Tartu"))).calls == DELIVERED
    assert ask(Says(NO_RADIUS, call("get_time")), QUESTION, Says(FOUND)).calls == []


def test_the_models_own_earlier_words_ground_nothing(play):
    said = [
        {"role": role, "content": text} for role, text in (("user", "Hi"), ("assistant", "5 km?"), ("user", "12 beds"))
    ]
    assert play(Says(NO_RADIUS), QUESTION, Says(FOUND), tools=[FIND], said=said).calls == []


@pytest.mark.parametrize(
    ("first", "options"),
    [
        (NO_RADIUS, {"said": "Find a clinic in Tartu."}),
        (NO_RADIUS, {"max_retries": 1}),
        (NO_RADIUS, {"policies": {"find_clinic": {"fields": {"radius": {"critical": True}}}}}),
        (call("find_clinic", city="Tartu", radius=500), {}),
        (call("find_clinic", city="Tartu", radius=5, open_now="maybe"), {}),
        (call("find_clinic", city="Tartu", radius=5, kind="vet"), {"said": "A vet within 5 km of Tartu."}),
        (call("locate", city="Tartu"), {}),
        (Call("find_clinic", "[1]"), {}),
    ],
    ids=["no number", "at the cap", "critical", "out of range", "a flag", "no option", "unknown tool", "no object"],
)
def test_no_request_is_spent_on_a_push_that_could_not_be_trusted(play, first, options):
    played = play(Says(first), QUESTION, Says(FOUND), tools=[FIND], **{"said": ASKED} | options)
    assert (played.calls, played.text, played.attempts) == ([], QUESTION.text, 2)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_every_retry_begins_with_the_request_and_forces_nothing(play, language):
    played = play(Says(NO_RADIUS), QUESTION, Says(FOUND), tools=[FIND], said=ASKED, language=language)
    for number, retry in enumerate(played.requests[1:], 1):
        key = "messages" if "messages" in retry.json else "input"
        assert retry.json | {key: history_of(retry)[:1]} == played.requests[0].json
        assert {"en": "Do not change the user's intent", "zh": "不要改变用户的意图"}[language] in played.told(number)


def test_a_push_has_the_apps_own_template(play):
    played = play(Says(NO_RADIUS), QUESTION, Says(FOUND), tools=[FIND], said=ASKED, feedback_template="Fix: {errors}")
    assert played.told(1).startswith("Fix: - /radius")
    assert "Fix: - /radius" in played.told(2)


def test_a_reply_whose_tokens_went_nowhere_is_asked_for_again(play):
    played = play(Says(tokens=(100, 30)), Says(GOOD), tools=[WEATHER, CLOCK])
    assert (played.calls, played.outcome) == ([OSLO], "reprompted")
    assert "get_weather, get_time" in played.told(1)


@pytest.mark.parametrize("again", [Says(tokens=(100, 30)), fails(503)], ids=["empty", "503"])
def test_an_empty_reply_is_asked_for_only_once(play, again):
    played = play(Says(tokens=(100, 30)), again, max_retries=5)
    assert (played.text, played.finish, played.attempts) == ("", "stop", 2)


def test_after_an_empty_reply_the_last_request_is_a_push(play):
    empty = Says(tokens=(100, 30))
    assert play(empty, Says(NO_RADIUS), Says(FOUND), tools=[FIND], said=ASKED).calls == DELIVERED
    assert play(empty, Says(NO_RADIUS), Says(FOUND), tools=[FIND], said="Tartu, 12 beds").outcome == "exhausted"


def test_words_after_an_empty_reply_reach_the_app(play):
    played = play(Says(tokens=(100, 30)), Says("No tool fits."))
    assert (played.text, played.attempts) == ("No tool fits.", 2)


@pytest.mark.parametrize(
    "reply", [Says(tokens=(100, 2)), Says(thinking="Hm."), Says(cut=True)], ids=["silent", "thought", "cut"]
)
def test_a_reply_that_is_empty_for_a_reason_passes(play, reply):
    played = play(reply)
    assert (played.attempts, played.report) == (1, None)


@pytest.mark.parametrize(
    ("schema", "said", "value"),
    [
        ("string", "Book it for Anna Saar.", "anna saar"),
        ("number", "Book it for 2.5 hours.", 2.5),
        ({"enum": ["walk_in", "dental"]}, "Book a Walk-in.", "walk_in"),
        ({"type": "array", "items": {"type": "integer"}}, "Book rooms 4 and 7.", [4, 7]),
        ({"type": "object"}, "Book it for Anna.", {"name": "Anna"}),
    ],
)
def test_a_push_finds_a_value_of_any_kind(play, schema, said, value):
    book = tool("book", ["detail"], detail=schema)
    played = play(Says(call("book")), QUESTION, Says(call("book", detail=value)), tools=[book], said=said)
    assert played.calls == [("book", {"detail": value})]


def test_a_push_that_only_drops_the_faulty_field_is_not_trusted(play):
    first, again = call("find_clinic", city="Tartu", radius=5, beds="many"), call("find_clinic", city="Tartu", radius=5)
    played = play(Says(first), QUESTION, Says(again), tools=[FIND], said=ASKED)
    assert (played.calls, played.text, played.attempts) == ([], QUESTION.text, 3)


def test_a_change_in_a_push_ends_it_though_the_new_value_stands_in_the_request(play):
    moved = call("find_clinic", city="Narva", beds=12, radius=5)
    played = play(Says(NO_RADIUS), QUESTION, Says(moved), tools=[FIND], said=f"{ASKED} Not Narva.", max_retries=5)
    assert (played.calls, played.text, played.attempts) == ([], QUESTION.text, 3)


def test_words_that_the_limit_cut_get_no_push(play):
    played = play(Says(NO_RADIUS), Says("How far", cut=True), Says(FOUND), tools=[FIND], said=ASKED)
    assert (played.calls, played.attempts) == ([], 2)


def test_an_empty_reply_passes_where_no_call_was_allowed(play):
    none = {"type": "none"} if play.api == "messages" else "none"
    assert play(Says(tokens=(100, 30)), Says(GOOD), request={"tool_choice": none}).attempts == 1


def test_with_no_follow_up_words_and_an_empty_reply_are_final(play):
    played = play(Says(NO_RADIUS), QUESTION, Says(FOUND), tools=[FIND], said=ASKED, follow_up=False)
    assert (played.calls, played.text, played.attempts) == ([], QUESTION.text, 2)
    assert play(Says(tokens=(100, 30)), Says(GOOD), follow_up=False).attempts == 1


def test_a_key_that_must_go_is_not_also_to_be_mended():
    offered, registered = tool("pay", to="string", days="integer"), tool("pay", closed=True, to="string")
    replies = Says(call("pay", to="A", days="soon")), Says(call("pay", to="A"))
    played = Playbook()(*replies, tools=[offered], policies=[registered])
    assert played.calls == [("pay", {"to": "A"})]
    assert ("/days: is not a declared field" in played.told(1), "expected integer" in played.told(1)) == (True, False)
