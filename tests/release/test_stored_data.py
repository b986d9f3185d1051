"""What a release stored opens whole with today's code."""

from tests.support.money import DAILY, LARGE, SCHEMALESS, decide, paid, pay, used, waiting
from tests.support.responses_provider import answered_calls
from tests.support.script import Says, call
from tests.support.sdks import Chat, Responses
from tests.support.server import EXAMPLES, App, eventually
from tests.support.shop import refund
from tests.support.tools import ALSO_GOOD, BAD, CLOCK, GOOD, SLOPPY, WEATHER, tool

UNITS = tool("convert", ["unit"], unit={"enum": ["celsius", "fahrenheit"]})
EXAMPLE_NAMES = sorted(path.stem for path in EXAMPLES.glob("*.yaml"))


def as_in(old, new):
    """`new` without the keys that `old` lacks, since an answer may gain fields, and a filter the outcome `held`."""
    if isinstance(old, dict) and isinstance(new, dict):
        if ",held" in str(new.get("outcome")) and ",held" not in str(old.get("outcome")):
            new = new | {"outcome": new["outcome"].replace(",held", "")}
        return {key: as_in(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_in, old, new))
    return new


def read(server, paths):
    answers = {path: server.http.get(f"/admin/{path}").raise_for_status().json() for path in paths}
    for answer in answers.values():
        answer.pop("since", None)  # moves with the clock
        answer.pop("warnings", None)  # not stored: lint may learn more
    return answers


def test_tools_versions_and_apps(start_release, start, database_url):
    old = start_release("--database", database_url)
    team = App(old, "team")
    team.configure(max_retries=1, language="zh", exhausted_message="抱歉")
    App(old, "default").register(WEATHER, fields={"city": {"key_aliases": ["town"]}})
    for retries in (0, 1):
        team.register(UNITS, max_retries=retries)
    team.admin("POST", "tools/convert/rollback", json={"version": 1}).raise_for_status()
    team.register(CLOCK)
    team.admin("DELETE", "tools/get_time").raise_for_status()
    App(old, "gone").register(CLOCK)
    old.http.delete("/admin/apps/gone").raise_for_status()
    for name in EXAMPLE_NAMES:
        # Today's examples may use options that the release does not know.
        team.admin("PUT", f"tools/{name}", content=(EXAMPLES / f"{name}.yaml").read_bytes())
    names = [entry["name"] for entry in team.admin("GET", "tools").json()["data"]]
    paths = ["apps", "tools", "tools?app=team", "tools/get_time/versions?app=team", "tools/get_time/versions?app=gone"]
    paths += [f"tools/{name}{part}?app=team" for name in names for part in ("", "/versions")]
    stored = read(old, paths)
    old.stop()

    new = start("--database", database_url)
    assert as_in(stored, read(new, paths)) == stored
    assert len(stored["tools/convert/versions?app=team"]["data"]) == 3
    restored = new.http.post("/admin/tools/get_time/rollback?app=team", json={"version": 1}).json()
    assert (restored["version"], restored["parameters"]) == (3, CLOCK["parameters"])
    trial = {"name": "get_weather", "arguments": {"town": "Oslo", "days": 3}}
    assert new.http.post("/admin/check", json=trial).json()["arguments"] == {"city": "Oslo", "days": 3}


def test_removed_settings_leave_a_stored_app(start_release, start, database_url):
    old = start_release("--database", database_url)
    settings = {"language": "zh", "follow_up": False, "recover_calls": "eager"}
    # The first release had neither.
    if not old.http.put("/admin/apps/team", json=settings).is_success:
        App(old, "team").configure(language="zh", recover_calls="all")
    old.stop()

    new = start("--database", database_url)
    shown = new.http.get("/admin/apps/team").json()
    assert (shown["language"], shown["recover_calls"], "follow_up" in shown) == ("zh", "all", False)
    assert "removed in 0.3.0" in new.http.patch("/admin/apps/team", json={"follow_up": True}).text


def test_a_schema_that_was_stored_as_it_came_means_what_its_owner_meant(start_release, start, database_url):
    old = start_release("--database", database_url)
    schemas = {"bedrock": {"json": WEATHER["parameters"]}, "bare": WEATHER["parameters"]["properties"]}
    # Later releases unwrap the one and refuse the other.
    stored = [n for n in schemas if old.http.put(f"/admin/tools/{n}", json={"inputSchema": schemas[n]}).is_success]
    assert "bedrock" in stored
    old.stop()

    new = start("--database", database_url)
    for name in stored:
        trials = [{"name": name, "arguments": {"city": "Oslo", "days": days}} for days in (3, 9)]
        assert [new.http.post("/admin/check", json=trial).json()["outcome"] for trial in trials] == ["valid", "invalid"]
        assert new.http.post(f"/admin/tools/{name}/rollback", json={"version": 1}).is_success


def test_the_journal_and_what_it_suggests(start_release, start, provider, database_url):
    old = start_release("--database", database_url, "--journal", "values")
    provider.play(Says(GOOD), Says(SLOPPY), Says(BAD), Says(BAD), Says(BAD))
    for _ in range(3):
        Chat(old.url, stream=False).ask()
    for _ in range(10):
        provider.play(Says(call("convert", unit="摄氏")), Says(call("convert", unit="celsius")))
        Chat(old.url, stream=False).ask(UNITS)
    eventually(lambda: len(old.http.get("/admin/calls").json()["data"]) == 13)
    paths = ["calls", "stats", "suggestions"]
    stored = read(old, paths)
    old.stop()

    new = start("--database", database_url)
    now = read(new, paths)
    (suggestion,), totals = now["suggestions"]["data"], now["stats"]["totals"]
    # A field's row has one for each kind of fault, and a suggestion's id holds only while it is listed.
    now["stats"]["fields"] = [field | kind for field in now["stats"]["fields"] for kind in field["kinds"]]
    stored["suggestions"]["data"][0] |= {key: suggestion[key] for key in ("id", "queries")}
    assert as_in(stored, now) == stored
    assert "摄氏" in stored["calls"]["data"][0]["arguments"][0]["raw"]
    assert [totals[name] for name in ("turns", "failed", "repeated", "retried")] == [None] * 4
    assert new.http.post(f"/admin/suggestions/{suggestion['id']}/apply").is_success
    provider.play(Says(call("convert", unit="摄氏")))
    assert Chat(new.url, stream=False).ask(UNITS).calls == [("convert", {"unit": "celsius"})]
    eventually(lambda: new.http.get("/admin/stats").json()["totals"]["calls"] == 14)


def test_what_shadow_mode_only_would_have_done_is_told_apart(start_release, start, provider, database_url):
    old = start_release("--database", database_url, "--mode", "shadow")
    provider.play(Says(SLOPPY), Says(SLOPPY))
    for _ in range(2):
        Chat(old.url, stream=False).ask()
    App(old, "default").journal(2)
    old.stop()
    totals = start("--database", database_url).http.get("/admin/stats").json()["totals"]
    assert (totals["repaired"], totals["shadow_repaired"]) == (2, 2)


def test_responses_go_on_across_the_upgrade(start_release, start, provider, database_url):
    old = start_release("--database", database_url)
    by_id, by_reference = Responses(old.url, stream=True), Responses(old.url, stream=False)
    for client in (by_id, by_reference):
        provider.play(Says(ALSO_GOOD, BAD), Says(GOOD))
        client.ask()
    old.stop()

    by_id.url = by_reference.url = start("--database", database_url).url
    provider.play(Says("Sunny."), Says("Sunny."))
    assert (by_id.go_on_by_id().text, answered_calls(provider)) == ("Sunny.", ["Lima", "Oslo"])
    history = by_reference.history
    by_reference.history = [{"type": "item_reference", "id": item["id"]} if "id" in item else item for item in history]
    assert (by_reference.go_on().text, answered_calls(provider)) == ("Sunny.", ["Lima", "Oslo"])


def test_a_stored_rule_whose_pattern_is_now_refused_loads_and_lets_nothing_through(start_release, start, database_url):
    old = start_release("--database", database_url)
    App(old, "default").register(WEATHER, rules=[{"check": '!args.city.matches("(?x) O s l o")'}])
    old.stop()

    trial = {"name": "get_weather", "arguments": {"city": "Oslo", "days": 3}}
    assert start("--database", database_url).http.post("/admin/check", json=trial).json()["outcome"] == "invalid"


def test_a_released_database_gains_approvals_and_limits(start_release, start, provider, database_url):
    old = start_release("--database", database_url)
    provider.play(Says(GOOD))
    Chat(old.url, stream=False).ask()
    App(old, "default").journal(1)
    old.stop()

    app = App(start("--database", database_url, "--approval-wait", "0"), "default")
    app.register(SCHEMALESS, rules=[LARGE], limits=[DAILY])
    chat = Chat(app.url, stream=False)
    assert pay(chat, provider, refund(300)).outcome == "held"
    decide(app, *waiting(app))
    assert (paid(pay(chat, provider, refund(300))), used(app)) == ([300], {("daily", "ann"): 300})
    assert app.admin("GET", "signing-secret").json()["secret"].startswith("whsec_")
    totals = app.admin("GET", "stats").json()["totals"]
    assert (totals["calls"], totals["valid"], totals["held"]) == (3, 2, 1)
