"""Tool files as people save them, and config files among them."""

import json

import pytest

from proxy.config.tool_files import load_tools
from tests.support.server import EXAMPLES, ROOT
from tests.support.tools import CLOCK, WEATHER, chat_request
from tool_registry.errors import InvalidDocument

NAME, SCHEMA = WEATHER["name"], WEATHER["parameters"]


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


@pytest.mark.parametrize(
    ("other", "names"),
    [
        ("max-retries: 1\ntools: [.]", [NAME]),
        ("apps: {shop: {tools: weather.json}}", [NAME]),
        (json.dumps({"mode": "shadow", "tools": [CLOCK]}), [CLOCK["name"], NAME]),
    ],
)
def test_a_config_file_in_a_folder_is_passed_over_unless_it_writes_tools_out(tmp_path, other, names):
    (tmp_path / "weather.json").write_text(json.dumps(WEATHER))
    (tmp_path / "settings.yaml").write_text(other)
    assert [tool.name for _, tool in load_tools([tmp_path])] == names


@pytest.mark.parametrize("text", ["nmae: f\nmode: shadow", "tools: [{nmae: f}]"])
def test_a_broken_tool_is_not_taken_for_a_config_file(tmp_path, text):
    (tmp_path / "tool.yaml").write_text(text)
    with pytest.raises(InvalidDocument, match="nmae"):
        load_tools([tmp_path])


def test_a_config_file_that_is_named_is_refused():
    with pytest.raises(InvalidDocument, match="is a config file"):
        load_tools([ROOT / "examples" / "toolmend.yaml"])
