"""The package as a user installs it: from its source archive, into a project that has modules of our names."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.manual import examples_in
from tests.support.script import Says, call
from tests.support.server import ROOT, Server, environment, needs
from tests.support.tools import SLOPPY, chat_request

EXAMPLES = ROOT / "examples" / "library"


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    uv = [needs(shutil.which("uv", path=Path(sys.executable).parent) or shutil.which("uv"), "uv"), "--quiet"]
    subprocess.run([*uv, "build", "--out-dir", folder, ROOT], check=True)
    subprocess.run([*uv, "venv", "--python", sys.executable, folder / "venv"], check=True)
    packages = ["-c", ROOT / "constraints.txt", *folder.glob("*.whl"), "openai", "mypy"]
    subprocess.run([*uv, "pip", "install", "--python", folder / "venv", *packages], check=True)
    return folder / "venv" / "bin"


@pytest.fixture
def project(tmp_path):
    for name in ("proxy", "tool_registry"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('toolmend imported a module of the project')")
    return tmp_path


@pytest.fixture
def run(programs, project, provider):
    def run(source, *arguments, python=()):
        (project / "main.py").write_text(source)
        variables = environment(OPENAI_API_KEY="sk-test-key", OPENAI_BASE_URL=provider.url, PYTHONPATH="")
        command = [programs / "python", "-B", *python, "main.py", *arguments]
        done = subprocess.run(command, cwd=project, env=variables, capture_output=True, text=True, timeout=300)
        assert not done.stderr
        return done.stdout.splitlines()

    return run


def test_the_example_of_a_checker(run):
    assert run((EXAMPLES / "check_calls.py").read_text()) == [
        "repaired: Refund(order='A-17', amount=40.0)",
        "invalid: /amount a refund above 500 needs a manager",
        'invalid: /order must be copied exactly from one of these sources, and stands in none: user; got "B-2"',
    ]


def test_the_example_of_a_wrapped_client(run, provider):
    provider.play(
        Says(call("BookRoom", room="Blue", start=11, end=1)), Says(call("BookRoom", room="Blue", start=11, end="13"))
    )
    printed = run((EXAMPLES / "wrap_a_client.py").read_text(), "m")
    assert printed == ["BookRoom: reprompted after 2 attempts", "room='Blue' start=11 end=13"]


def test_the_manuals_example_loads_no_server_and_writes_nothing(run, project):
    example = examples_in(ROOT / "docs/library.md")[0].text
    watch = (
        "import os, sys\n"
        "def watch(event, arguments):\n"
        "    writes = event == 'open' and arguments[2] & (os.O_WRONLY | os.O_RDWR)\n"
        "    if writes or event in ('subprocess.Popen', 'os.fork', 'os.mkdir', 'socket.connect', 'socket.bind'):\n"
        "        print(event, arguments)\n"
        "sys.addaudithook(watch)\n"
    )
    loaded = "print([name for name in ('fastapi', 'starlette', 'sqlalchemy', 'uvicorn') if name in sys.modules])"
    assert run(f"{watch}{example}{loaded}") == ["[]"]


def test_it_is_typed(run):
    source = "import openai, toolmend\nreveal_type(toolmend.wrap(openai.OpenAI(), max_retries='2'))\n"
    printed = run(source + "reveal_type(toolmend.Checker([]).check('f', '').arguments)", python=("-m", "mypy"))
    assert [line.rpartition("  [")[2] if "error:" in line else line.rpartition(" is ")[2] for line in printed[:3]] == [
        '"openai._client.OpenAI"',
        "arg-type]",
        '"dict[str, Any] | None"',
    ]


def test_the_command_serves_with_workers_pages_and_spare_processes(programs, project, provider):
    large = call(SLOPPY.name, city="x" * 200_000, days="3")
    provider.play(Says(large))
    server = Server(project, provider.url, "--workers", 2, command=[programs / "toolmend"], PYTHONPATH=str(project))
    try:
        assert server.http.get("/ui").status_code == 200
        assert server.http.post("/v1/chat/completions", json=chat_request()).headers["x-toolmend-outcome"] == "repaired"
    finally:
        server.stop()


def test_pip_installs_a_server_and_a_library_from_a_git_url(project, provider, tmp_path_factory):
    """It takes the last commit, and the newest versions that pyproject.toml allows."""
    programs = tmp_path_factory.mktemp("from-git") / "bin"
    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    options = {"cwd": project, "env": environment(PYTHONPATH=""), "text": True}
    subprocess.check_output([programs / "pip", "install", "--quiet", f"git+{ROOT.as_uri()}"], **options)
    checked = subprocess.check_output([programs / "python", EXAMPLES / "check_calls.py"], **options)
    assert checked.splitlines()[0] == "repaired: Refund(order='A-17', amount=40.0)"
    provider.play(Says(SLOPPY))
    server = Server(project, provider.url, command=[programs / "toolmend"], PYTHONPATH="")
    try:
        assert server.http.post("/v1/chat/completions", json=chat_request()).headers["x-toolmend-outcome"] == "repaired"
    finally:
        server.stop()
