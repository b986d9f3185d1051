"""From a pattern in the journal to a fix."""

import pytest

from tests.support.script import Says, call
from tests.support.tools import chat_request, tool

TICKET = tool(
    "create_ticket", ["title", "priority"], True, title="string", priority={"enum": ["low", "medium", "high"]}
)


def ticket(priority, **more):
    return call("create_ticket", title="Slow", priority=priority, **more)


@pytest.fixture
def traffic(app, provider):
    """Plays scenes of a first call and its retry. Returns the share that needed the retry."""
    app.configure(journal="values")
    played = []

    def traffic(scenes):
        retried = 0
        for scene in scenes:
            provider.reset()
            provider.play(*map(Says, scene))
            app.post("chat/completions", json=chat_request(TICKET)).raise_for_status()
            retried += len(provider.requests) > 1
        played.extend(scenes)
        app.journal(len(played))
        return retried / len(scenes)

    return traffic


def changes(app):
    return [found for found in app.admin("GET", "suggestions").json()["data"] if found["change"]]


@pytest.mark.parametrize("registered", [True, False], ids=["registered", "unregistered"])
def test_a_correction_that_keeps_coming_becomes_an_alias_and_the_retries_vanish(app, traffic, registered):
    if registered:
        app.register(TICKET)
    scenes = [(ticket("中"), ticket("medium")) if number % 10 < 3 else (ticket("high"),) for number in range(50)]
    assert traffic(scenes) == 0.3

    (suggestion,) = changes(app)
    assert suggestion["change"]["policy"] == {"fields": {"priority": {"value_aliases": {"中": "medium"}}}}
    assert (suggestion["saved"], suggestion["evidence"]["corrections"]) == (15, 15)
    assert traffic(scenes[:1]) == 1, "nothing is applied unasked"

    assert app.admin("POST", f"suggestions/{suggestion['id']}/apply").json()["version"] == 1 + registered
    assert traffic(scenes) < 0.05
    assert changes(app) == []
    if registered:
        app.admin("POST", "tools/create_ticket/rollback", json={"version": 1})
        assert traffic(scenes[:1]) == 1


def test_ten_agreeing_corrections_are_enough_and_one_that_disagrees_ends_it(app, traffic):
    agreeing = (ticket("urgent"), ticket("high"))
    traffic([agreeing] * 9)
    assert changes(app) == []
    traffic([agreeing])
    (suggestion,) = changes(app)
    traffic([(ticket("urgent"), ticket("medium"))])
    assert changes(app) == []
    assert app.admin("POST", f"suggestions/{suggestion['id']}/apply").status_code == 404


def test_a_critical_field_gets_no_alias(app, traffic):
    app.register(TICKET, fields={"priority": {"critical": True}})
    traffic([(ticket("中"), ticket("medium"))] * 12)
    assert changes(app) == []


def test_a_key_that_retries_keep_renaming_becomes_an_alias(app, traffic):
    traffic([(call("create_ticket", subject="Slow", priority="low"), ticket("low"))] * 10)
    (suggestion,) = changes(app)
    assert suggestion["change"]["policy"] == {"fields": {"title": {"key_aliases": ["subject"]}}}


def test_calls_with_another_fault_do_not_count_as_saved(app, traffic):
    traffic([(ticket("中"), ticket("medium"))] * 10 + [(ticket("中", due=1), ticket("medium"))] * 3)
    assert [suggestion["saved"] for suggestion in changes(app)] == [10]


def test_a_field_that_retries_fill_alike_is_offered_no_default(app, traffic):
    traffic([(call("create_ticket", title="Slow"), ticket("low"))] * 12)
    (advice,) = app.admin("GET", "suggestions").json()["data"]
    assert (advice["field"], advice["change"], "default" in advice["summary"]) == ("priority", None, False)


def test_a_suggestion_that_would_lose_comments_is_not_applied(app, traffic):
    app.admin("PUT", "tools/create_ticket", content='// Ask Ann.\n{"policy": {"max_repeats": 9}}').raise_for_status()
    traffic([(ticket("normal"), ticket("medium"))] * 10)
    refused = app.admin("POST", f"suggestions/{changes(app)[0]['id']}/apply")
    assert (refused.json()["error"]["code"], app.admin("GET", "tools/create_ticket").json()["version"]) == (
        "comments_would_be_lost",
        1,
    )


@pytest.mark.parametrize("option", ["max_repeats", "max_retries"])
def test_an_applied_suggestion_keeps_its_calls_and_the_tools_comments(app, traffic, option):
    text = f"# Ask Ann first.\nname: create_ticket\nx-owner: support\npolicy:\n  {option}: 2  # It loops.\n"
    app.admin("PUT", "tools/create_ticket", content=text).raise_for_status()
    traffic([(ticket("normal"), ticket("medium"))] * 10)
    (suggestion,) = changes(app)
    app.admin("POST", f"suggestions/{suggestion['id']}/apply").raise_for_status()
    assert (changes(app), app.admin("GET", "calls", suggestion["queries"]["calls"]).json()["total"]) == ([], 10)
    kept = app.admin("GET", "tools/create_ticket/text").json()["text"]
    assert (kept.startswith(text), "normal: medium" in kept) == (True, True)


def test_without_values_there_is_advice_that_says_what_is_needed(app, traffic):
    app.configure(journal="summary")
    traffic([(ticket("中"), ticket("medium"))] * 10)
    (advice,) = app.admin("GET", "suggestions").json()["data"]
    assert (advice["field"], advice["can_apply"], "--journal values" in advice["note"]) == ("priority", False, True)
    assert app.admin("POST", f"suggestions/{advice['id']}/apply").status_code == 409


def test_evidence_comes_only_from_the_model_that_was_asked_for(app, provider, traffic):
    traffic([(ticket("中"), ticket("medium"))] * 10)
    for _ in range(10):
        provider.play(Says(ticket("urgent")), Says("Which priority?"))
        app.post("chat/completions", json=chat_request(TICKET, model="other")).raise_for_status()
    app.journal(20)
    of_model = {m: app.admin("GET", "suggestions", {"model": m}).json()["data"] for m in ("m", "other")}
    assert [[found["kind"] for found in of_model[m]] for m in of_model] == [["value-alias"], ["enum-advice"]]


@pytest.mark.parametrize("registered", [True, False], ids=["registered", "unregistered"])
def test_advice_stays_until_its_own_field_is_changed(app, traffic, registered):
    def advised():
        return [found["field"] for found in app.admin("GET", "suggestions").json()["data"] if not found["change"]]

    if registered:
        app.register(TICKET)
    untitled = call("create_ticket", priority="low")
    titled = [call("create_ticket", title=f"Slow {number}", priority="low") for number in range(10)]
    traffic([(ticket("urgent"), ticket("high"))] * 10 + [(untitled, retry) for retry in titled])
    (suggestion,) = changes(app)
    app.admin("POST", f"suggestions/{suggestion['id']}/apply").raise_for_status()
    assert (changes(app), advised()) == ([], ["title"])

    document = app.admin("GET", "tools/create_ticket").json()
    document["parameters"]["properties"]["title"] = {"type": "string", "default": "Untitled"}
    app.admin("PUT", "tools/create_ticket", json=document).raise_for_status()
    assert advised() == []
