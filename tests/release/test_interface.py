"""All that a release offered is still there. What that is, the release itself says."""

import subprocess
import sys
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.support.script import Says
from tests.support.sdks import APIS, Chat
from tests.support.server import App, environment
from tests.support.tools import BAD, GOOD, SLOPPY, WEATHER

# Each has its upgrade step in the changelog.
REMOVED = {f"choice toolmend {command} --recover-calls eager" for command in ("serve", "config check")}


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
        for api in APIS:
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
    provider.play(Says(BAD), Says(GOOD), Says(SLOPPY))
    for _ in range(2):
        Chat(server.url, stream=True).ask()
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
