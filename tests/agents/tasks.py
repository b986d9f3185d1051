"""The tasks. Each is to leave one file; they differ in what the model or its server gets wrong on the way.

A slip is made once. A habit of the model, or a fault of the server's parser, comes back in each of three tries.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass

from tests.agents import servers
from tests.agents.agents import AGENTS
from tests.support.script import Call, Says, call

PROMPT = "Write hello to note.txt."
TEXT = "hello"
TASKS = {}
_ALL = tuple(AGENTS)
_TRIES = 3


@dataclass
class Task:
    """`replies` takes the agent and the file's path. `direct` names the agents that finish without toolmend."""

    replies: Callable
    agents: tuple = _ALL
    direct: tuple = ()
    refusal: Callable = servers.takes_anything
    model: str = "qwen3-coder"
    uses_notes: bool = False


def task(**traits):
    def register(replies):
        TASKS[replies.__name__] = Task(replies, **traits)

    return register


@task(direct=_ALL)
def three_bad_writes(agent, path):
    yield from [Says(agent.write_with_a_field_missing(path))] * 3
    yield Says(agent.write(path, TEXT))


@task(direct=_ALL)
def extra_key(agent, path):
    yield from [Says(agent.write(path, TEXT, description="Write the note"))] * _TRIES


@task(agents=("qwen",), direct=("qwen",))
def cut_off_call(agent, path):
    """The model thinks for so long that the call fits only under a higher limit."""
    whole = agent.write(path, TEXT)

    def within_the_limit(request):
        if request["max_tokens"] >= 10_000:
            return Says(whole, tokens=(100, 10_000))
        return Says(Call(whole.name, whole.arguments[:-4]), cut=True, tokens=(100, request["max_tokens"]))

    yield from [within_the_limit] * _TRIES


@task(agents=("claude", "qwen"), direct=("claude", "qwen"), uses_notes=True)
def deferred_tool(agent, path):
    """The model calls an MCP tool that it has not loaded."""
    yield from [Says(agent.save_note(path, [TEXT]))] * _TRIES


@task()
def leaked_markup(agent, path):
    """Qwen3-Coder drops its opening <tool_call> after prose, so the server's parser sees no call.

    Told to send the call alone, it does.
    """
    meant = agent.write(path, TEXT)
    values = "".join(f"<parameter={k}>\n{v}\n</parameter>\n" for k, v in json.loads(meant.arguments).items())
    markup = f"<function={meant.name}>\n{values}</function>\n</tool_call>"

    def reply(request):
        return Says(markup if "send it alone" in json.dumps(request) else f"I'll write the note.\n\n{markup}")

    yield from [reply] * _TRIES


@task()
def announced_call(agent, path):
    """The model says what it will do, and ends its turn."""
    yield Says("Let me write the note.")
    yield Says(agent.write(path, TEXT))


@task(direct=("claude", "qwen"), uses_notes=True)
def stringified_list(agent, path):
    """The server's parser gives every parameter as a string. Two of the agents mend that themselves."""
    yield from map(Says, agent.calls_that_load_notes)
    yield from [Says(agent.save_note(path, json.dumps([TEXT])))] * _TRIES


@task(agents=("codex",), refusal=servers.parses_past_arguments)
def broken_arguments_in_history(agent, path):
    whole = agent.write(path, TEXT)
    yield Says(Call(whole.name, whole.arguments[:20]))
    yield Says(whole)


@task(agents=("claude", "opencode", "qwen"), refusal=servers.wants_its_reasoning_back)
def no_reasoning_in_history(agent, path):
    yield Says(agent.write(path.with_name("draft.txt"), TEXT))
    yield Says(agent.write(path, TEXT), thinking="Now the note itself.")


@task(direct=("codex",), uses_notes=True, refusal=servers.compiles_a_grammar)
def refused_schema(agent, path):
    """Codex leaves patterns out of the schemas that it sends."""
    yield from map(Says, agent.calls_that_load_notes)
    yield Says(agent.save_note(path, [TEXT]))


@task()
def parse_error(agent, path):
    yield servers.parse_error
    yield Says(agent.write(path, TEXT))


@task(agents=("codex",))
def whole_number_as_float(agent, path):
    yield from [Says(agent.write(path, TEXT, yield_time_ms=60000.0))] * _TRIES


@task(agents=("codex",), model="gpt-5.5")
def patch_as_function(agent, path):
    """Under this name Codex offers apply_patch as a custom tool, but the server knows only functions."""
    patch = f"*** Begin Patch\n*** Add File: {path.name}\n+{TEXT}\n*** End Patch\n"
    yield from [Says(call("apply_patch", input=patch))] * _TRIES
