"""A tool's text is kept as it was written."""

import json

import pytest

from tests.support.server import toolmend
from tests.support.tools import tool

TEXT = "# Ask Ann.\nname: t\nx-owner: billing\nparameters:\n  properties: {a: {type: string}, b: {type: string}}\n"
REORDERED = TEXT.replace("{a:", "{c:").replace(" b:", " a:").replace("{c:", "{b:")


def put(app, text, **query):
    return app.admin("PUT", "tools/t", query, content=text).raise_for_status().json()["write"]


def text_of(app):
    return app.admin("GET", "tools/t/text").json()["text"]


@pytest.mark.parametrize("edited", [TEXT.replace("Ann", "Bo"), TEXT.replace("billing", "sales"), REORDERED])
def test_an_edit_of_comments_notes_or_order_is_a_version_that_can_be_rolled_back(app, edited):
    assert [put(app, text) for text in (TEXT, "\ufeff" + TEXT.replace("\n", "\r\n"), edited)] == [
        "created",
        "unchanged",
        "updated",
    ]
    assert text_of(app) == edited
    lines = app.admin("GET", "tools/t/diff", {"from": 1}).json()["lines"]
    assert [line["change"] for line in lines if line["change"] != "same"] == ["removed", "added"]
    app.admin("POST", "tools/t/rollback", json={"version": 1}).raise_for_status()
    assert text_of(app) == TEXT


def test_a_program_that_sends_the_same_content_leaves_the_comments(app):
    put(app, TEXT)
    shown = app.admin("GET", "tools/t").json()
    assert [put(app, json.dumps(shown, indent=indent)) for indent in (None, 2)] == ["unchanged"] * 2
    assert text_of(app) == TEXT
    assert (
        put(app, bare := TEXT.replace("# Ask Ann.\n", "").replace("x-owner: billing\n", ""), exact=True),
        text_of(app),
    ) == ("updated", bare)


def test_a_restoration_names_the_deletion_that_it_saw(app):
    def restore():
        return app.admin("POST", "tools/t/rollback", json={"version": 1}, headers={"if-match": '"2"'}).status_code

    put(app, TEXT)
    app.admin("DELETE", "tools/t").raise_for_status()
    assert [restore(), restore()] == [200, 412]
    app.admin("DELETE", "tools/t").raise_for_status()
    assert restore() == 412


@pytest.mark.parametrize(
    ("schema", "meant"),
    [
        ({"type": "integer", "maximun": 5}, "maximum"),
        ({"type": "integer", "max": 5}, "maximum"),
        ({"type": "string", "maxLenght": 5}, "maxLength"),
        ({"type": "string", "min_length": 5}, "minLength"),
        ({"type": "string", "emun": ["a"]}, "enum"),
        ({"type": "object", "additionalProperties": {"tpye": "string", "maximum": 3}}, "type"),
        ({"type": "object", "requried": ["a"]}, "required"),
        ({"type": "string", "example": "a", "nullable": True, "x-maximum": 3, "label": "A", "$comment": ""}, None),
    ],
)
def test_a_keyword_close_to_a_real_one_is_a_finding(app, schema, meant):
    warnings = [found for found in app.register(tool("t", n=schema))["warnings"] if found["name"] == "misspelt-keyword"]
    assert [found["advice"].rpartition("Is ")[2] for found in warnings] == [f"`{meant}` meant?"] * bool(meant)


def test_lint_names_a_misspelt_keyword(tmp_path):
    (tmp_path / "t.json").write_text(json.dumps(tool("t", n={"type": "integer", "maximun": 5})))
    assert "maximun" in toolmend("lint", tmp_path / "t.json", COLUMNS="200").stdout


@pytest.mark.parametrize(
    ("text", "name", "words"),
    [
        ("name: my tool", None, "up to 128 letters"),
        ("name: b", "a", "To rename it"),
        ("name: a\nmatch: [a b]", None, "* stands for"),
    ],
)
def test_a_bad_name_or_a_rename_gets_words(app, text, name, words):
    (error,) = app.admin("POST", "drafts/check", json={"text": text, "name": name}).json()["errors"]
    assert (words in error["message"], "^" in error["message"]) == (True, False)


def test_the_command_keeps_a_files_comments_and_their_removal(app, tmp_path):
    (tmp_path / "t.yaml").write_text(TEXT)
    assert toolmend("tools", "put", tmp_path / "t.yaml", "--app", app.name, "--server", app.server.url).returncode == 0
    assert text_of(app) == TEXT
    assert put(app, TEXT.replace("# Ask Ann.\n", "").replace("x-owner: billing\n", "")) == "updated"
