"""Runs one agent on one task, direct or through `toolmend run`.

Agents look for updates, send telemetry and run what a model tells them to. So the model, toolmend and the agent share
a network namespace that has only loopback, and the agent gets an empty environment, a new home and a dummy key.
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from tests.agents.agents import AGENTS, PROGRAMS
from tests.agents.model import Model
from tests.agents.tasks import PROMPT, TASKS, TEXT

ROOT = Path(__file__).parents[2]
ISOLATED = ["unshare", "--net"]
_SECONDS = 150
# The model would give the same answer for ever, and some agents wait longer and longer for another.
_REPEATS = 3


@dataclass
class Result:
    finished: bool
    requests: int
    changed_files: list[str]
    output: str

    @property
    def figure(self):
        return str(self.requests) if self.finished else "fails"


def trial(agent, task, way, folder):
    """`way` is `direct`, `through`, or `fresh`: through toolmend, for a user who has set no model up."""
    folder = folder / way
    folder.mkdir()
    command = [*ISOLATED, sys.executable, "-m", __name__, agent, task, way, folder]
    return Result(**json.loads(subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout))


def _inside(agent, task, way, folder):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "an agent must not run with a network"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    home, work = folder / "home", folder / "work"
    work.mkdir()
    path = work / "note.txt"
    model = Model(task, agent, path)
    files = agent.config(None if way == "fresh" else model.url, task.model, notes=task.uses_notes)
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    command = [agent.program, *agent.arguments(PROMPT)]
    if way != "direct":
        command = [
            sys.executable,
            "-m",
            "toolmend",
            "run",
            "--upstream",
            model.url,
            "--model",
            task.model,
            "--",
            *command,
        ]
    with (folder / "output").open("wb") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        _wait(subprocess.Popen(command, cwd=work, env=_variables(agent, way, home), process_group=0, **streams), model)
    (folder / "requests.jsonl").write_bytes(b"\n".join(request.body for request in model.requests))
    return Result(
        finished=path.exists() and path.read_text().strip() == TEXT,
        requests=len(model.asked),
        changed_files=[name for name, text in files.items() if (home / name).read_text() != text],
        output=(folder / "output").read_text(errors="replace"),
    )


def _variables(agent, way, home):
    search_path = os.pathsep.join([str(PROGRAMS), str(Path(shutil.which("node")).parent), os.defpath])
    key = {} if way == "fresh" else {agent.key: "dummy"}
    return {"PATH": search_path, "HOME": str(home), "PYTHONPATH": str(ROOT)} | agent.variables | key


def _wait(process, model):
    deadline = time.monotonic() + _SECONDS
    while process.poll() is None:
        is_stuck = model.asked and model.asked.count(model.asked[-1]) >= _REPEATS
        is_late = time.monotonic() > deadline
        if is_stuck or is_late:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        assert not is_late, "the agent neither finished nor gave up"
        time.sleep(0.05)


if __name__ == "__main__":
    agent, task, way, folder = sys.argv[1:]
    print(json.dumps(asdict(_inside(AGENTS[agent], TASKS[task], way, Path(folder)))))
