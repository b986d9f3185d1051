"""Tool files and config files, as people save them."""

import json
import os

import pytest

from proxy.config.loading import load_configuration
from proxy.config.tool_files import load_tools
from tests.support.server import EXAMPLES
from tests.support.tools import CLOCK, WEATHER, chat_request
from tool_registry.errors import InvalidDocument


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("TOOLMEND_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def saved(tmp_path):
    def saved(text, name="tool.yaml"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return saved


def documents(path):
    return [tool.document() for _, tool in load_tools([path])]


def test_a_bom_and_crlf_change_nothing(saved):
    clean = EXAMPLES / "create_ticket.yaml"
    assert documents(saved("\ufeff" + clean.read_text("utf-8").replace("\n", "\r\n"))) == documents(clean)


@pytest.mark.parametrize("name", ["tool.json", "tool.yaml"])
def test_json_may_have_tabs_comments_and_trailing_commas(saved, name):
    text = "// the tool\n" + json.dumps(WEATHER, indent="\t")[:-2] + ", /* the end */\n}"
    assert documents(saved(text, name)) == [WEATHER]


def test_yaml_words_and_dates_stay_text(saved):
    (document,) = documents(
        saved("name: f\nparameters: {properties: {a: {enum: [off, no, 2026-01-31]}}}\npolicy: {mode: off}")
    )
    assert (document["parameters"]["properties"]["a"]["enum"], document["policy"]) == (
        ["off", "no", "2026-01-31"],
        {"mode": "off"},
    )


@pytest.mark.parametrize(
    "holder",
    [
        [WEATHER, CLOCK],
        chat_request(WEATHER, CLOCK),
        {
            "jsonrpc": "2.0",
            "id": 1,
            "result": {"tools": [{"name": t["name"], "inputSchema": t["parameters"]} for t in (WEATHER, CLOCK)]},
        },
    ],
    ids=["list", "request body", "MCP result"],
)
def test_several_tools_in_one_file(saved, holder):
    assert documents(saved(json.dumps(holder), "tools.json")) == [WEATHER, CLOCK]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("name: f\n\tparameters: {}", "line 2.*tabs"),
        ("name: f\nname: g", "line 2"),
        ('{"name": "f"', "not valid JSON"),
        ("a: &a [*a]", "alias"),
    ],
)
def test_a_broken_file_is_named_with_its_fault(saved, text, reason):
    with pytest.raises(InvalidDocument, match=rf"tool\.yaml.*{reason}"):
        documents(saved(text))


def test_a_flag_beats_a_variable_which_beats_the_file(saved, monkeypatch):
    config = saved("max-retries: 3\nlanguage: zh\nmode: off", "config.yaml")
    monkeypatch.setenv("TOOLMEND_MAX_RETRIES", "4")
    monkeypatch.setenv("TOOLMEND_MODE", "shadow")
    monkeypatch.setenv("TOOLMEND_PORT", "tcp://10.0.0.1:80")
    settings = load_configuration({"config": config, "max_retries": "5"}).settings
    assert (settings.max_retries, settings.mode, settings.language, settings.port) == (5, "shadow", "zh", 8787)


@pytest.mark.parametrize(
    ("text", "place"),
    [("retries: 3", "retries"), ("apps: {a: {mode: on}}", "apps.a.*mode"), ("tools: [absent.yaml]", "absent.yaml")],
)
def test_a_bad_config_is_refused_with_its_place(saved, text, place):
    with pytest.raises(InvalidDocument, match=rf"config\.yaml.*{place}"):
        load_configuration({"config": saved(text, "config.yaml")})
