"""All that a release offered is still there. What that is, the release itself says."""

import subprocess
import sys
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.support.script import Says, call, fails
from tests.support.sdks import Chat, Messages, Responses
from tests.support.server import App, environment
from tests.support.tools import BAD, GOOD, SLOPPY, WEATHER, asking_for, chat_request, tool

# Each has its upgrade step in the changelog.
REMOVED = {f"choice toolmend {command} --recover-calls eager" for command in ("serve", "config check")}
REMOVED |= {"variable toolmend serve TOOLMEND_FOLLOW_UP"}
# Swagger UI's own, which no page of the manual named.
REMOVED |= {f"route {method} /docs/oauth2-redirect" for method in ("GET", "HEAD")}


def surface(python, folder):
    command = [*python, Path(__file__).with_name("surface.py")]
    return set(subprocess.check_output(command, cwd=folder, env=environment(), text=True).splitlines())


def test_every_command_flag_choice_variable_and_route_remains(released_python, tmp_path):
    released = surface(released_python, tmp_path)
    assert {line.split()[0] for line in released} == {"command", "argument", "flag", "choice", "variable", "route"}
    assert sorted(released - surface([sys.executable], tmp_path) - REMOVED) == []


def repaired_paths(server):
    """The proxied routes are a pattern and not a list, so they are tried."""
    App(server, "team")
    found = set()
    for prefix in ("/v1", "/openai/v1", "/openai/deployments/d", "/apps/team/v1", "/apps/team/openai/v1"):
        for api in (Chat, Responses, Messages):
            said = [{"role": "user", "content": "Please help."}]
            history = {"input": said} if api.api == "responses" else {"messages": said, "max_tokens": 100}
            request = {"model": "m", "tools": [api.offer(WEATHER)], **history}
            if "toolmend" in server.http.post(f"{prefix}/{api.path}", json=request).json():
                found.add(f"{prefix}/{api.path}")
    return found


def test_every_checked_path_is_still_checked(start_release, start, provider):
    provider.improvise = lambda request: Says(SLOPPY)
    released = repaired_paths(start_release())
    assert released
    assert sorted(released - repaired_paths(start())) == []


def series(server, provider, *, is_release=False):
    def ask(*replies, app="default", **fields):
        # An older release may not know the case, and then leaves replies over.
        provider.reset()
        provider.play(*replies)
        provider.improvise = lambda request: replies[-1]
        server.http.post(f"/apps/{app}/v1/chat/completions", json=chat_request(**fields))

    ask(Says(BAD), Says(GOOD), stream=True)
    ask(Says(SLOPPY))
    ask(Says('{"city": "Oslo", "days": "3"}'), **asking_for("chat", WEATHER["parameters"]))
    ask(fails(400), Says(GOOD), tools=chat_request(tool("get_weather", city={"pattern": "O"}))["tools"])
    App(server, "strict").register(WEATHER, rules=[{"check": "args.days > 5"}])
    server.http.put("/admin/apps/strict", json={"retry_model": "large", "max_retries": 1})
    ask(Says(GOOD), app="strict")
    ask(Says(GOOD), fails(500), app="strict")
    App(server, "closed").register(tool("get_weather", closed=True, city="string"))
    ask(Says(call("get_weather", city="Oslo")), app="closed")
    found = set()
    for family in text_string_to_metric_families(server.http.get("/metrics").text):
        assert family.samples or not is_release, f"{family.name} needs traffic here, or its labels can't be seen"
        for sample in family.samples:
            found.add(f"{family.type} {sample.name}")
            found.update(f"{sample.name} {label}" for label in sample.labels)
    return found


def test_every_metric_keeps_its_type_and_labels(start_release, start, provider):
    released = series(start_release(), provider, is_release=True)
    assert any("toolmend_" in line for line in released)
    assert sorted(released - series(start(), provider)) == []
