"""The commands, run as a user runs them."""

import json
import textwrap

import pytest

from tests.support.script import Says
from tests.support.server import EXAMPLES, free_port, toolmend
from tests.support.tools import BAD, GOOD, WEATHER


@pytest.fixture
def run(app, tmp_path):
    return lambda *arguments: toolmend(*arguments, "--server", app.server.url, "--app", app.name, cwd=tmp_path)


def test_the_life_of_a_tool(run, tmp_path):
    assert run("tools", "put", EXAMPLES).stdout.count("created") == 4
    (tmp_path / "ticket.yaml").write_text(run("tools", "get", "create_ticket").stdout.replace("10", "5"), "utf-8")
    assert "updated" in run("tools", "put", "ticket.yaml", "--if-match", 1).stdout
    assert "version 3" in run("tools", "rollback", "create_ticket", 1).stdout
    assert run("tools", "history", "create_ticket").stdout.count("parameters") == 2
    assert run("tools", "delete", "search").returncode == 0
    listed = {tool["name"]: tool["version"] for tool in json.loads(run("tools", "list", "--json").stdout)["data"]}
    assert listed == {"create_ticket": 3, "get_weather": 1, "send_payment": 1}


def test_one_bad_tool_stops_the_whole_batch(run, app, tmp_path):
    (tmp_path / "bad.yaml").write_text("name: bad\nparameters: {}\npolicy: {fields: {absent: {critical: true}}}")
    result = run("tools", "put", EXAMPLES, "bad.yaml")
    assert (result.returncode, app.admin("GET", "tools").json()) == (2, {"data": []})
    assert "bad.yaml: policy.fields.absent" in result.stderr


def test_a_pydantic_model_is_a_tool(run, app, tmp_path):
    source = '''
        from pydantic import BaseModel

        class Refund(BaseModel):
            """Give money back."""
            order: int
    '''
    (tmp_path / "shop.py").write_text(textwrap.dedent(source))
    run("tools", "put", "shop:Refund")
    assert app.admin("GET", "tools/Refund").json()["parameters"]["required"] == ["order"]


def test_lint_exits_1_on_findings(tmp_path):
    (tmp_path / "tool.json").write_text(json.dumps(WEATHER))
    clean, found = toolmend("lint", EXAMPLES), toolmend("lint", tmp_path, "--json")
    assert (clean.returncode, found.returncode) == (0, 1)
    assert {"name", "path", "advice"} <= json.loads(found.stdout)["data"][0].keys()


def test_check_needs_no_server_or_model():
    repaired = toolmend("check", "create_ticket", "{'title': 'Slow', 'priority': '高'}", "--tool", EXAMPLES)
    assert (repaired.returncode, '"priority": "high"' in repaired.stdout) == (0, True)
    invalid = toolmend("check", "send_payment", "-", "--tool", EXAMPLES, stdin='{"amount": "5"}')
    assert (invalid.returncode, "/amount" in invalid.stdout) == (1, True)


def test_the_report_names_the_worst_field(run, app, chat, provider):
    assert "no calls" in run("report").stdout
    provider.play(Says(BAD), Says(GOOD), Says(GOOD))
    chat.ask()
    chat.go_on()
    app.journal(2)
    rows = [line.split() for line in run("report").stdout.splitlines()]
    assert ["days", "type", "50.0%", "0", "1", "0"] in [row[1:] for row in rows]


def test_the_demo_shows_three_outcomes_and_leaves_nothing_behind(tmp_path):
    result = toolmend("demo", cwd=tmp_path)
    assert (result.returncode, list(tmp_path.iterdir())) == (0, [])
    assert all(text in result.stdout for text in ("repaired", "reprompted", "exhausted", '"a week"', '"days": 7'))


@pytest.mark.parametrize(
    ("flags", "variables", "named"),
    [
        (["--max-retries", "many"], {}, "--max-retries"),
        ([], {"TOOLMEND_MODE": "on"}, "TOOLMEND_MODE"),
        (["--tools", "no.yaml"], {}, "no.yaml"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, flags, variables, named):
    result = toolmend("serve", "--upstream", "http://127.0.0.1:9/v1", *flags, cwd=tmp_path, **variables)
    assert (result.returncode, result.stderr.startswith(f"toolmend: {named}")) == (2, True)


def test_a_port_in_use_and_a_server_that_is_down_are_explained(server, provider, tmp_path):
    assert "can't listen" in toolmend("serve", "--upstream", provider.url, "--port", server.port, cwd=tmp_path).stderr
    assert "toolmend serve" in toolmend("tools", "list", "--server", f"http://127.0.0.1:{free_port()}").stderr


def test_output_is_utf_8_in_any_locale():
    call = ("create_ticket", '{"title": "Rain", "priority": "\\u6025"}', "--tool", EXAMPLES)
    assert "急" in toolmend("check", *call, LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0").stdout
