"""Gives the scripts beside it a virtual environment with toolmend in it, at the pinned versions."""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[1]
_FOLDER = ROOT / ".venv"
_PYTHON = _FOLDER / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def run(extras: str, module: str, *arguments: str) -> NoReturn:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"toolmend needs Python 3.11 or later, and this is {sys.version.split()[0]}")
    _install(extras)
    # Without -P, a module named `proxy` in the current folder would stand in for ours.
    command = [str(_PYTHON), "-P", "-m", module, *arguments]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(_PYTHON, command)


def _install(extras: str) -> None:
    pins = ROOT / "constraints.txt"
    digest = hashlib.sha256(bytes(ROOT) + pins.read_bytes() + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    stamp = _FOLDER / f"installed-{extras}"
    if _PYTHON.exists() and stamp.exists() and stamp.read_text() == digest:
        return
    print(f"Installing toolmend into {_FOLDER}", file=sys.stderr)
    if not any(_FOLDER.glob("installed-*")) or not _PYTHON.exists():
        venv.create(_FOLDER, with_pip=True, symlinks=os.name != "nt")
    pip = [str(_PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if subprocess.call([*pip, "-c", str(pins), "-e", f"{ROOT}[{extras}]"], stdout=sys.stderr):
        sys.exit("The installation failed; pip says why above.")
    stamp.write_text(digest)
