"""Runs each page of the manual from top to bottom, as it stands, in a fresh copy of the project."""

import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.support.manual import PAGES, examples_in, name_of
from tests.support.script import Says, call
from tests.support.server import EXAMPLES, ROOT, environment, eventually, needs
from tests.support.tools import chat_request, tool

# These begin from nothing. The others assume that `toolmend` is on the path, and that it is serving.
FROM_NOTHING = ("README.md", "docs/tutorial.md")
KEYS = dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY"), "sk-test-key")
NEXT = "=== next example ==="


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    listed = subprocess.check_output(["git", "ls-files", "-z", "-co", "--exclude-standard"], cwd=ROOT, text=True)
    for name in filter(None, listed.split("\0")):
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder


def script_of(examples):
    lines = []
    for example in examples:
        if example.file_name:
            lines.append(f"printf %s {shlex.quote(example.text)} > {example.file_name}")
        elif example.language == "python":
            # The clients that the examples use are not toolmend's dependencies.
            lines.append(f"{shlex.quote(sys.executable)} -c {shlex.quote(example.text)}")
        elif example.language == "sh":
            # A command may be there to show a refusal. The pause is a reader's, in which the journal is written.
            lines += ["set +e" if example.output else "", example.text, "set -e; sleep 1"]
        lines.append(f"echo '{NEXT}'")
    return "\n".join(lines)


def fits(printed, shown):
    """`…` stands for any text, and spacing does not count."""
    pattern = ".*".join(re.escape(" ".join(part.split())) for part in shown.split("…"))
    return re.fullmatch(pattern, " ".join(printed.split())) is not None


def is_free(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


def runs_something(page):
    return any(example.language in ("sh", "python") for example in examples_in(page))


@pytest.mark.parametrize("page", [page for page in PAGES if runs_something(page)], ids=name_of)
def test_a_page_works_as_it_stands(page, clone, provider, tmp_path):
    needs(is_free(8787) and is_free(9000), "the ports 8787 and 9000, which the manual uses")
    examples = examples_in(page)
    script = script_of(examples)
    if name_of(page) not in FROM_NOTHING:
        script = f"""
            bin/toolmend --version >/dev/null
            . .venv/bin/activate
            toolmend serve --upstream {provider.url} --database sqlite:///{tmp_path}/toolmend.db &
            curl -fs --retry 60 --retry-delay 1 --retry-connrefused http://127.0.0.1:8787/readyz >/dev/null
            {script}"""
    bare_python = Path(sys.base_prefix, "bin")
    variables = environment(PATH=f"{bare_python}:/usr/bin:/bin", PYTHONPATH="", COLUMNS="100", **KEYS)
    # A file, since a server in the background would keep a pipe open.
    with (tmp_path / "printed").open("wb") as output:
        shell = subprocess.Popen(
            ["bash", "-ec", script], cwd=clone, env=variables, stdout=output, start_new_session=True
        )
    try:
        status = shell.wait(900)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGTERM)
        eventually(lambda: is_free(8787) and is_free(9000))
    printed = (tmp_path / "printed").read_text(encoding="utf-8")
    assert status == 0, printed
    for example, said in zip(examples, printed.split(NEXT)[:-1], strict=True):
        assert example.output is None or fits(said, example.output), said


def test_the_command_of_a_clone_runs_in_a_project_that_has_a_module_named_proxy(clone, tmp_path):
    (tmp_path / "proxy.py").write_text("raise SystemExit('toolmend imported a module of the project')")
    command = [clone / "bin" / "toolmend", "--version"]
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment(PYTHONPATH=""), text=True)
    assert printed == f"toolmend {version('toolmend')}\n"


def test_output_that_differs_is_noticed():
    shown = "denied\n…\n  fault  /amount\n"
    printed = ("denied\n a\n fault /amount", "valid\n a\n fault /amount", "denied\n fault /amount\nmore")
    assert [fits(text, shown) for text in printed] == [True, False, False]


def test_the_log_has_the_line_that_the_manual_shows(start, provider):
    (shown,) = [example.text for example in examples_in(ROOT / "docs/reference.md") if example.language == "text"]
    server = start("--tools", EXAMPLES / "search.yaml", TOOLMEND_LOG_FORMAT="text")
    provider.play(Says(call("search", query="rain", page="2")))
    server.http.post("/v1/chat/completions", json=chat_request(tool("search", query="string")) | {"model": "smol"})
    line = eventually(lambda: re.search(r"INFO +tool_call .*\n", server.log))[0]
    assert re.sub(r"id=\w+", "", line) == re.sub(r"^\S+ |id=\w+", "", shown)
