import shutil
import subprocess

import pytest

from tests.agents.agents import AGENTS, PROGRAMS
from tests.agents.tasks import TASKS
from tests.agents.trial import ISOLATED
from tests.support.server import needs


@pytest.fixture(autouse=True)
def _installed_and_isolated(agent):
    needs(shutil.which("node") and (PROGRAMS / agent).exists(), "Node.js, and `npm install --no-save` in tests/agents")
    needs(shutil.which("unshare") and shutil.which("ip"), "unshare and ip, to keep the agent off the network")
    needs(subprocess.run([*ISOLATED, "true"], capture_output=True).returncode == 0, "root, for a network namespace")


def pytest_terminal_summary(terminalreporter):
    """Prints the figures of benchmarks/README.md."""
    reports = [report for outcome in ("passed", "failed") for report in terminalreporter.getreports(outcome)]
    cells = {(task, agent): text for report in reports for _, (task, agent, text) in report.user_properties}
    if not cells:
        return
    terminalreporter.section("model requests, direct → through toolmend")
    rows = [[task, *(cells.get((task, agent), "") for agent in AGENTS)] for task in TASKS]
    for first, *others in [["", *AGENTS], *rows]:
        terminalreporter.line(f"{first:28}" + "".join(f"{cell:>14}" for cell in others))
