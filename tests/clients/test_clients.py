"""Real clients finish a streamed tool loop in which toolmend repairs one call and re-prompts another."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.clients import python_clients as clients
from tests.support.script import Says, call
from tests.support.server import needs
from tests.support.tools import BAD, GOOD

HERE = Path(__file__).parent
ALL = ("chat", "responses", "messages")


def vercel_ai_sdk(url, api, get_weather):
    needs(shutil.which("node") and (HERE / "node_modules").exists(), "Node.js, and `npm ci` in tests/clients")
    output = subprocess.run(["node", HERE / "vercel.mjs", url, api], stdout=subprocess.PIPE, check=True, timeout=120)
    result = json.loads(output.stdout.splitlines()[-1])
    for arguments in result["ran"]:
        get_weather(**arguments)
    return result["answer"]


CLIENTS = {
    clients.official_sdk: ALL,
    clients.ollama_sdk: ("ollama",),
    clients.gemini_chat: ("gemini",),
    clients.anthropic_tool_runner: ("messages",),
    clients.agents_sdk: ("chat", "responses"),
    clients.agents_sdk_with_stored_state: ("responses",),
    clients.langchain: (*ALL, "ollama", "gemini"),
    clients.pydantic_ai_agent: ALL,
    vercel_ai_sdk: ALL,
}


@pytest.mark.parametrize("thinking", [None, "Hm."], ids=["plain", "reasoning"])
@pytest.mark.parametrize(("run", "name"), [(run, name) for run, names in CLIENTS.items() for name in names])
def test_a_tool_loop(app, provider, run, name, thinking):
    ran = []

    def get_weather(city: str, days: int) -> str:
        """Get the forecast for a city."""
        ran.append((city, days))
        return "done"

    turns = [call("get_weather", City="Lima", days="1"), BAD, GOOD]
    provider.play(*(Says(sent, thinking=thinking) for sent in turns), Says("Sunny in both."))
    assert run(app.url, name, get_weather) == "Sunny in both."
    assert ran == [("Lima", 1), ("Oslo", 3)]
    assert [request.is_streamed for request in provider.requests] == [True] * 4
    assert [entry["outcome"] for entry in app.journal(2, api=name)] == ["reprompted", "repaired"]
