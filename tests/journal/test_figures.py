"""Each figure of the statistics and the suggestions counts exactly the calls that its query finds."""

import random
import time

import pytest

from proxy.observe.labels import Capped
from tests.journal.scenes import play_answer, play_calls
from tests.support.playbook import Playbook
from tests.support.script import Call, Says, call
from tests.support.server import App, toolmend
from tests.support.shop import history
from tests.support.tools import BAD, GOOD, SLOPPY, TICKET, asking_for, chat_request


def fill(journal):
    """As two workers would, of which one has reached its caps; over 30 hours, and on both sides of each full hour."""
    chance, now = random.Random(1), time.time()
    for number in range(500):
        if number == 350:
            journal.labels._models = journal.labels._fields = Capped(0)
            journal.labels._tools = Capped(1)
        hour = (now // 3600 - chance.choice([0, 1, 23, 24, 25, 30])) * 3600
        journal.now = hour + chance.choice([-0.001, 0])
        played = play_answer(chance) if number % 8 == 0 else play_calls(chance)
        journal.add(played, app="default", model=chance.choice(["small", "Large"]))
    journal.labels._tools, journal.now = Capped(9), now
    twice_wrong = Call("get_weather", '{"arguments": {"city": "Oslo", "days": 3},}')
    for replies in [Says(twice_wrong)], [Says("Let me check that for you.")], [Says(tokens=(9, 30)), Says("No.")]:
        journal.add(Playbook()(*replies), app="default")
    journal.add(Playbook()(Says(SLOPPY), said=history("chat", (SLOPPY, "Error: no")), mode="shadow"), app="default")
    for priority in ["normal"] * 12 + ["Normal!"] * 3:
        sent = (Says(call("create_ticket", title="Slow", priority=value)) for value in (priority, "low"))
        journal.add(Playbook()(*sent, tools=[TICKET | {"name": "create_ticket"}]), app="default")
    journal.writer.flush()


def figures_of(stats):
    versions = [version for tool in stats["tools"] for version in tool["versions"]]
    schemas = [schema for tool in stats["tools"] for schema in tool["schemas"]]
    for row in [
        stats["totals"],
        *stats["hours"],
        *stats["tools"],
        *versions,
        *schemas,
        *stats["models"],
        *stats["apps"],
    ]:
        yield row["calls"], row["query"]
        counted = [name for name in stats["figures"] if name in row and name != "retries"]
        yield from ((row[name], row["query"] | stats["figures"][name]) for name in counted)
        if turns := row.get("turns"):
            yield turns["turns"], turns["query"]
            counted = stats["turn_figures"].keys() - {"reprompts"}
            yield from ((turns[name], turns["query"] | stats["turn_figures"][name]) for name in counted)
    for row in [*stats["fields"], *(kind for field in stats["fields"] for kind in field["kinds"])]:
        yield row["calls"], row["query"]
        yield from ((row[name], row["query"] | query) for name, query in stats["field_figures"].items())
    for row in stats["rules"]:
        yield from ((row[name], row["query"] | query) for name, query in stats["rule_figures"].items())


def figures_behind(suggestions):
    for suggestion in suggestions:
        figures = suggestion["evidence"] | {"saved": suggestion.get("saved_calls")}
        yield from ((figures[name], query) for name, query in suggestion["queries"].items())


def test_every_figure_has_its_calls(open_journal, start, database_url, thorough):
    fill(open_journal(database_url))
    server = start("--database", database_url)

    def get(path, **query):
        return server.http.get(f"/admin/{path}", params=query).raise_for_status().json()

    stats, suggestions = get("stats", days=1), get("suggestions", days=1)["data"]
    assert {row["answer"] for row in stats["tools"] if row["tool"] == "Ticket"} == {True, False}
    assert all("other" in {row[name] for row in stats[f"{name}s"]} for name in ("tool", "model", "field"))
    assert any(field["calls"] < sum(kind["calls"] for kind in field["kinds"]) for field in stats["fields"])
    assert stats["totals"]["denied"] and len(stats["rules"]) == 2
    assert {bool(suggestion["change"]) for suggestion in suggestions} == {True, False}
    figures = list(figures_of(stats))
    if not thorough:
        figures = random.Random(0).sample(figures, 250)
    for figure, query in [*figures, *figures_behind(suggestions)]:
        assert get("calls", limit=1, **query)["total"] == figure, query

    assert get("calls", days=1, counted=True)["total"] == stats["totals"]["calls"] < get("stats")["totals"]["calls"]
    for model in stats["models"]:
        retried = get("calls", limit=1000, **model["query"], **stats["figures"]["retries"])["data"]
        assert model["added_tokens_per_call"] == sum(row["retry_tokens"] or 0 for row in retried) / model["calls"]
    assert len(get("stats", limit=2)["fields"]) == 2 < get("stats", limit=2)["fields_total"]


def test_the_hour_that_pruning_has_begun_on_is_left_out(journal, start, tmp_path):
    journal.now = time.time() - 86400 - 0.5
    journal.add(Playbook()(Says(GOOD)), app="default")
    journal.writer.flush()
    journal.writer.prune(1)
    server = start("--database", f"sqlite:///{tmp_path}/journal.db", "--journal-days", 1)
    assert server.http.get("/admin/stats?days=7").json()["totals"]["calls"] == 0


@pytest.fixture
def found(app, provider):
    for model, replies in {"small_1": [BAD, SLOPPY], "Small-2": [BAD] * 3, "large": [GOOD]}.items():
        provider.reset()
        provider.play(*map(Says, replies))
        app.post("chat/completions", json=chat_request(model=model))
    app.journal(3)
    return lambda **query: sorted(row["model"] for row in app.admin("GET", "calls", query).json()["data"])


def test_filters(app, found):
    assert found(model_contains="SMALL") == found(outcome="reprompted,lost") == ["Small-2", "small_1"]
    assert found(outcome=["valid", "exhausted"], tool_contains="weath") == ["Small-2", "large"]
    assert found(model_contains="l_") == found(repair="quoted-number") == ["small_1"]
    assert found(field="days") == found(kind="type") == ["Small-2", "small_1"]
    assert found(field="Days") == found(field="") == found(tool="weather") == found(until="2020-01-01T00:00Z") == []
    assert found(field="days", finding="repair") == []
    assert app.admin("GET", "calls", {"outcome": "valid,nope"}).json()["error"]["problems"][0]["place"] == "outcome"

    (row,) = app.journal(1, model="large")
    assert found(id=row["id"], outcome="lost", tool="none", until="2020-01-01T00:00Z") == ["large"]


def test_the_names_tell_no_traffic_from_none_in_a_period(app, found, server):
    app.register(TICKET)
    names = app.admin("GET", "names").json()
    assert (names["tools"], names["models"]) == (["Ticket", "get_weather"], ["Small-2", "large", "small_1"])
    assert names["has_traffic"]
    assert not App(server, f"{app.name}-new").admin("GET", "names").json()["has_traffic"]


def test_the_report_keeps_an_answer_apart_from_a_tool_of_its_name(app, provider):
    provider.play(Says('{"title": "Slow", "priority": "LOW"}'), Says(call("Ticket", title="Slow", priority="low")))
    app.post("chat/completions", json=chat_request(**asking_for("chat", TICKET["parameters"])))
    app.post("chat/completions", json=chat_request(TICKET))
    app.journal(2)
    printed = toolmend("report", "--server", app.server.url, "--app", app.name, COLUMNS="200").stdout
    rows = [" ".join(line.split()) for line in printed.splitlines()]
    assert any(row.startswith(f"{app.name}/Ticket (answer) 1 0.0% 100.0%") for row in rows), printed
    assert any(row.startswith(f"{app.name}/Ticket 1 100.0% 0.0%") for row in rows), printed
