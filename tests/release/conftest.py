"""Installs each released commit in an environment of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.server import ROOT, needs

LINES = Path(__file__).with_name("commits.txt").read_text(encoding="utf-8").splitlines()
COMMITS = [line.strip() for line in LINES if line.strip() and not line.startswith("#")]


def run(*command):
    subprocess.run(list(map(str, command)), check=True)


def install(commit, folder):
    source, archive, environment = folder / "source", folder / "source.tar", folder / "venv"
    source.mkdir()
    run("git", "-C", ROOT, "archive", "--output", archive, commit)
    run("tar", "-xf", archive, "-C", source)
    uv = (needs(shutil.which("uv", path=Path(sys.executable).parent) or shutil.which("uv"), "uv"), "--quiet")
    run(*uv, "venv", "--python", sys.executable, environment)
    # In place, so that surface.py finds its modules under the names that they have in a checkout.
    run(*uv, "pip", "install", "--python", environment, "-c", source / "constraints.txt", "-e", f"{source}[postgres]")
    return environment


@pytest.fixture(scope="session", params=COMMITS, ids=lambda commit: commit[:7])
def released_python(request, tmp_path_factory):
    """The command for the release's interpreter. `-I` keeps today's code off its path."""
    environment = os.environ.get("RELEASED_VENV")
    if not environment or request.param != COMMITS[-1]:
        environment = install(request.param, tmp_path_factory.mktemp("release"))
    return [str(Path(environment).absolute() / "bin" / "python"), "-I", "-B"]


@pytest.fixture
def start_release(start, released_python):
    def start_release(*flags):
        if any(flag.startswith("postgresql:") for flag in flags):
            has_driver = subprocess.call([*released_python, "-c", "import psycopg"]) == 0
            needs(has_driver, "the postgres extra in RELEASED_VENV")
        return start(*flags, command=[*released_python, str(Path(released_python[0]).with_name("toolmend"))])

    return start_release
