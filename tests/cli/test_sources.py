"""Tools from a live MCP server and from Pydantic models, and lint's options."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from proxy.config.mcp_tools import tools_of_server
from tests.support.server import ROOT, toolmend
from tests.support.tools import WEATHER, tool
from tool_registry.errors import InvalidDocument

SHOP = shlex.join([sys.executable, str(Path(__file__).with_name("mcp_server.py"))])


@pytest.fixture
def put(app, tmp_path):
    flags = "--server", app.server.url, "--app", app.name
    return lambda *arguments, **variables: toolmend("tools", "put", *arguments, *flags, cwd=tmp_path, **variables)


def test_a_live_servers_tools_are_registered_and_keep_their_policies(put, app):
    policy = {"fields": {"amount": {"critical": True}}}
    app.register(tool("refund", amount="number"), **policy)
    result = put("--mcp", SHOP, SHOP_REGION="north", TOOLMEND_ADMIN_TOKEN="sesame")
    assert result.returncode == 0, result.stderr
    find_order, refund = app.admin("GET", "tools").json()["data"]
    assert (refund["parameters"]["required"], refund["policy"]) == (["order", "amount"], policy)
    assert find_order["description"] == "Sees north and None."


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("", "is empty"),
        ("'open", "quotation"),
        ("no-such-program", "can't start no-such-program"),
        (shlex.join([sys.executable, "-c", "pass"]), "did not answer as an MCP server"),
    ],
    ids=["empty", "unclosed", "absent", "exits"],
)
def test_a_command_that_is_no_server_is_refused(command, reason):
    with pytest.raises(InvalidDocument, match=f"--mcp: .*{reason}"):
        tools_of_server(command)


def test_a_silent_server_is_given_up():
    with pytest.raises(InvalidDocument, match="did not list its tools"):
        tools_of_server(shlex.join([sys.executable, "-c", "import sys; sys.stdin.read()"]), wait_seconds=0.5)


def test_without_the_sdk_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(InvalidDocument, match="`mcp` extra"):
        tools_of_server(SHOP)


def test_a_models_tool_can_be_named(put, app, tmp_path):
    (tmp_path / "shop.py").write_text("import pydantic\nclass Refund(pydantic.BaseModel):\n    order: int\n")
    assert put("shop:Refund", "shop:Refund", "--name", "both").returncode == 2
    assert put("shop:Refund", "--name", "refund_order").returncode == 0
    assert [found["name"] for found in app.admin("GET", "tools").json()["data"]] == ["refund_order"]


def test_a_failed_import_says_whose_environment_it_is(put, tmp_path):
    (tmp_path / "shop.py").write_text("import the_shops_library")
    result = put("shop:Refund")
    assert result.returncode == 2
    assert all(said in result.stderr for said in ("the_shops_library", "toolmend's own environment", sys.prefix))


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("", 1),
        ("--fail-on warning", 1),
        ("--fail-on error", 0),
        ("--fail-on never", 0),
        ("--fail-on warning --ignore open-object,list-without-items", 0),
        ("--ignore open-objects", 2),
    ],
)
def test_lint_fails_on_what_it_is_told_to(tmp_path, flags, status):
    (tmp_path / "tool.json").write_text(json.dumps(tool("label", labels="array")))
    assert toolmend("lint", tmp_path, *flags.split()).returncode == status


def test_lint_gives_severities_and_leaves_out_what_is_ignored(tmp_path):
    (tmp_path / "tool.json").write_text(json.dumps(WEATHER))
    found = json.loads(toolmend("lint", tmp_path, "--json", "--ignore", "missing-description").stdout)["data"]
    assert [(finding["name"], finding["severity"]) for finding in found] == [("open-object", "info")]


def test_lint_passes_over_a_config_file_and_cases_beside_the_tools():
    assert toolmend("lint", ROOT / "examples").returncode == 0
    named = toolmend("lint", ROOT / "examples" / "airline" / "cases.yaml")
    assert (named.returncode, "`toolmend test` runs them" in named.stderr) == (2, True)
