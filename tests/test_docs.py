"""The manual and the help name what the code has, and their links and examples are sound.

tests/release/test_manual.py runs the examples that can be run.
"""

import ast
import json
import re
import shlex
import shutil
import subprocess
import tomllib

import pytest
import typer.main

from proxy.cli.main import app
from proxy.cli.serve import given_flags
from proxy.config.cases import read_cases
from proxy.config.documents import read_document
from proxy.config.settings import Settings
from tests.support.manual import PAGES, examples_in, name_of
from tests.support.server import EXAMPLES, ROOT, needs
from tool_registry.forms import read_tool
from toolmend import Checker

TOOLMEND = typer.main.get_command(app)


def text_of(path):
    return (ROOT / path).read_text(encoding="utf-8")


def in_source(pattern, folder):
    found = {name for path in (ROOT / folder).rglob("*.py") for name in re.findall(pattern, text_of(path))}
    assert found
    return found


def absent(names, page):
    return sorted(name for name in names if f"`{name}`" not in text_of(f"docs/{page}.md"))


def test_every_setting_has_a_flag_and_is_described():
    flags = {f"--{name.replace('_', '-')}" for name in Settings.model_fields}
    assert {option.opts[0] for option in TOOLMEND.commands["serve"].params if not option.hidden} == flags
    assert absent(flags, "reference") == []


def test_every_repair_is_described():
    names = in_source(r'(?:Repair\(|RepairRule\(|repairs\[)"([a-z-]+)"', "proxy")
    assert absent(names, "repairs") == []


def test_every_error_code_is_described():
    assert absent(in_source(r'\b[45]\d\d, "([a-z_]+)"', "proxy"), "reference") == []


def test_every_module_that_the_manual_names_exists():
    named = re.findall(r"`([\w/]+/\w+\.py)`", text_of("docs/development.md"))
    assert named
    assert [path for path in named if not ((ROOT / path).exists() or (ROOT / "proxy" / path).exists())] == []


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def parse(line):
    """Reads a command line as toolmend would, runs nothing, and gives the command's name."""
    words = shlex.split(line.partition(" > ")[0], comments=True)
    command, names = TOOLMEND, ["toolmend"]
    while words and words[0] in getattr(command, "commands", ()):
        names.append(words.pop(0))
        command = command.commands[names[-1]]
    given = command.make_context(names[-1], words).params
    if names[-1] == "serve":
        Settings.model_validate(given_flags(given | {"tools": None}))
    assert not hasattr(command, "commands"), line
    return " ".join(names)


@pytest.mark.parametrize("line", ["serve --retries 3", "serve --mode watch", "tools add a.yaml", "limits release"])
def test_a_wrong_command_line_is_noticed(line):
    with pytest.raises(Exception, match=r"--retries|mode|tools add|entry"):
        parse(line)


def all_commands(command=TOOLMEND, name="toolmend"):
    yield name, command
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from all_commands(subcommand, f"{name} {word}")


@pytest.mark.parametrize(("name", "command"), list(all_commands()), ids=dict(all_commands()))
def test_each_commands_help_has_an_example_of_it(name, command):
    (example,) = re.findall(r"^Example: toolmend (.*)", command.help, re.M)
    assert parse(example).startswith(name)


EXAMPLES_OF_PAGES = {
    f"{name_of(page)}-{number}": example for page in PAGES for number, example in enumerate(examples_in(page), 1)
}


@pytest.mark.parametrize("example", EXAMPLES_OF_PAGES.values(), ids=EXAMPLES_OF_PAGES)
def test_each_example_is_well_formed(example, tmp_path):
    match example.language, example.file_name:
        case "yaml", "cases.yaml":
            assert read_cases(read_document(example.text.encode()))
        case "yaml", "toolmend.yaml":
            assert "apps" in read_document(example.text.encode())
        case "yaml", _:
            assert read_tool(read_document(example.text.encode())).name
        case "json", _:
            assert json.loads(example.text)
        case "toml", _:
            assert tomllib.loads(example.text)
        case "python", _:
            assert ast.parse(example.text).body
        case "sh" | "sh unrun", _:
            subprocess.run([needs(shutil.which("bash"), "bash"), "-n"], input=example.text.encode(), check=True)
            if example.language == "sh unrun":
                for line in re.findall(r"^(?:\w+=\S+ )*(?:bin/)?toolmend (.*)", example.text, re.M):
                    parse(line)
        case "nginx", _:
            folders = "".join(f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
            server = f"server {{ listen unix:{tmp_path}/s; {example.text} }}"
            (tmp_path / "conf").write_text(
                f"pid pid; events {{}} http {{ access_log off; {folders} {server} }}", "utf-8"
            )
            nginx = needs(shutil.which("nginx"), "nginx")
            subprocess.run([nginx, "-t", "-e", "stderr", "-p", tmp_path, "-c", "conf"], check=True)
        case language, _:
            # The re-prompt and the log's line have tests of their own.
            assert (language, example.text.startswith(("This call was not run", "2026-"))) == ("text", True)


def test_the_reprompt_in_the_manual_is_the_one_that_is_sent():
    (shown,) = [example.text for example in examples_in(ROOT / "docs/reprompts.md") if example.language == "text"]
    assert Checker([EXAMPLES]).check("create_ticket", {"priority": "low"}).feedback.startswith(shown)


def test_a_policys_message_and_the_value_make_one_sentence():
    policy = {"fields": {"iban": {"grounded": ["user"], "message": "Name the account."}}}
    result = Checker([{"name": "pay", "policy": policy}]).check("pay", {"iban": "NO93"})
    assert [fault.message for fault in result.faults] == ['Name the account; got "NO93"']
