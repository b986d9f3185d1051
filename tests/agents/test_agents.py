"""Real coding agents are never worse off through toolmend, and finish tasks that they can't finish without it."""

import pytest

from tests.agents.agents import AGENTS
from tests.agents.tasks import TASKS
from tests.agents.trial import trial

CASES = [(agent, name) for name, task in TASKS.items() for agent in task.agents]


@pytest.mark.parametrize(("agent", "task"), CASES)
def test_a_task(agent, task, tmp_path, record_property):
    """The user's own config names the model's server, so `toolmend run` has to beat it without changing it."""
    direct, through = (trial(agent, task, way, tmp_path) for way in ("direct", "through"))
    record_property("cell", [task, agent, f"{direct.figure} → {through.figure}"])
    assert direct.requests, direct.output
    assert through.finished, through.output
    assert "toolmend: no request" not in through.output
    assert through.changed_files == direct.changed_files
    assert direct.finished == (agent in TASKS[task].direct), direct.output
    if direct.finished:
        assert through.requests <= direct.requests


@pytest.mark.parametrize("agent", AGENTS)
def test_an_agent_with_no_model_or_key_set_up(agent, tmp_path):
    result = trial(agent, "leaked_markup", "fresh", tmp_path)
    assert result.finished, result.output
    assert "toolmend: repairs: leaked-call (1).\n" in result.output


@pytest.mark.parametrize("agent", AGENTS)
def test_each_agent_has_three_tasks_that_only_toolmend_finishes(agent):
    assert len([task for task in TASKS.values() if agent in task.agents and agent not in task.direct]) >= 3
