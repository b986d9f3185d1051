"""No request, schema or reply takes the server down. It runs here under a cap on memory."""

import asyncio
import gzip
import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support.chat_provider import chunk
from tests.support.checking import holding
from tests.support.provider import open_stream
from tests.support.results import with_note
from tests.support.script import Call, Says, call, sse
from tests.support.sdks import ERRORS, Chat
from tests.support.server import App, Server, eventually, needs
from tests.support.tools import GOOD, OSLO, WEATHER, chat_request, tool

MIB = 2**20


@pytest.fixture(scope="module")
def server(running_provider, tmp_path_factory):
    cap = [needs(shutil.which("prlimit"), "prlimit, to cap memory"), f"--data={1024 * MIB}"]
    capped = Server(tmp_path_factory.mktemp("capped"), running_provider.url, prefix=cap)
    yield capped
    assert not capped.log_lines(level="error")
    capped.stop()


def test_a_huge_body_is_a_413(app, provider):
    for content in (b"x" * (64 * MIB + 1), (b"x" * MIB for _ in range(65))):
        assert app.post("chat/completions", content=content).status_code == 413
    assert not provider.requests


def test_the_limit_applies_after_decoding(app):
    bomb = gzip.compress(b"0" * 32 * MIB) * 100
    assert app.post("chat/completions", content=bomb, headers={"content-encoding": "gzip"}).status_code == 413


def test_a_deeply_nested_request_is_refused(app):
    body = json.dumps(chat_request(metadata="@")).replace('"@"', "[" * 100_000 + "]" * 100_000)
    assert app.post("chat/completions", content=body).json()["error"]["code"] == "request_too_deep"


def endless(opening, piece):
    async def handler(request):
        response = await open_stream(request)
        await response.write(opening)
        while True:
            await response.write(piece)
            await asyncio.sleep(0)

    return handler


def test_an_endless_line_is_an_error(app, provider):
    provider.play(endless(b"data: ", b"x" * 2**16))
    with pytest.raises(ERRORS, match="an event is larger"):
        Chat(app.url, stream=True).ask()


def fragment(**function):
    return sse(chunk({"tool_calls": [{"index": 0, "function": function}]}))


@pytest.mark.parametrize(
    "reply",
    [
        endless(fragment(name="get_weather", arguments='{"city": "'), fragment(arguments="x" * 2**16)),
        endless(sse(chunk({"content": '<tool_call>{"name": "'})), sse(chunk({"content": "x" * 2**16}))),
    ],
    ids=["native", "leaked"],
)
def test_an_endless_call_is_a_bad_call(app, provider, reply):
    provider.play(reply, Says(GOOD))
    seen = Chat(app.url, stream=True).ask()
    assert (seen.calls, seen.text) == ([OSLO], "")
    assert len(provider.requests[1].body) < 10_000
    assert provider.abandoned.wait(30)


@pytest.mark.parametrize(("count", "outcome"), [(256, None), (257, "reprompted")])
def test_a_reply_has_at_most_256_calls(client, provider, count, outcome):
    provider.play(Says(*[Call("ping", "{}")] * count), Says(Call("ping", "{}")))
    assert client.ask(tool("ping")).outcome == outcome


def unions(depth):
    definitions = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(depth)}
    return holding({"$ref": "#/$defs/d0"}, **{"$defs": definitions | {f"d{depth}": {"type": "integer"}}})


HOSTILE = {
    "deep nesting": (holding({}), "[" * 50_000 + "]" * 50_000, "nested more than 100"),
    "long number": (holding({"multipleOf": 7}), "9" * 50_000, "out of range"),
    "huge exponent": (holding({"type": "integer"}), "1e999999999", "out of range"),
    "quoted exponent": (holding({"type": "integer"}), '"1e999999999"', "expected integer"),
    "NaN": (holding({"type": "number"}), "NaN", "not valid JSON"),
    "large arguments": (holding({}), f'"{"x" * 8 * MIB}"', "larger than 8 MiB"),
    "catastrophic pattern": (holding({"pattern": "^(a|aa)+$"}), f'"{"a" * 80}!"', "too costly"),
    "exponential unions": (unions(40), '"x"', "too costly"),
}


@pytest.mark.parametrize(("schema", "value", "fault"), HOSTILE.values(), ids=HOSTILE)
def test_a_hostile_call_is_a_bad_call(chat, provider, schema, value, fault):
    provider.play(Says(Call("f", f'{{"v": {value}}}')), Says("Sorry."))
    seen = chat.ask({"name": "f", "parameters": schema})
    assert (seen.calls, seen.text, seen.outcome) == ([], with_note("Sorry."), "withdrawn")
    assert fault in provider.requests[1].feedback[0]
    assert len(provider.requests[1].feedback[0]) < 2000


def test_a_reference_loop_is_unchecked(chat, provider, app):
    provider.play(Says(call("f", v=1)))
    assert chat.ask({"name": "f", "parameters": holding({"$ref": "#/properties/v"})}).calls == [("f", {"v": 1})]
    assert app.metric("toolmend_tool_calls_total", outcome="unchecked") == 1


def test_a_lone_surrogate_survives_a_reprompt_the_log_and_the_journal(app, provider):
    app.configure(journal="values")
    provider.play(Says(Call("get_weather", r'{"city": "\ud83d", "days": "3"}')), Says(GOOD))
    reply = app.post("chat/completions", content=json.dumps(chat_request(model="\ud83d"))).json()
    arguments = reply["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"]
    assert json.loads(arguments) == {"city": "Oslo", "days": 3}
    assert app.journal(1)[0]["outcome"] == "reprompted"


def test_other_requests_flow_while_a_costly_rule_runs(app, provider, server):
    rule = "args.v.all(a, args.v.all(b, args.v.all(c, a + b + c >= 0)))"
    app.register(tool("f", v="array"), rules=[{"check": rule}], max_retries=0)
    provider.play(Says(call("f", v=list(range(2000)))))
    provider.improvise = lambda request: Says(GOOD)
    with ThreadPoolExecutor() as pool:
        costly = pool.submit(Chat(app.url, stream=False).ask, tool("f"))
        eventually(lambda: provider.requests)
        other = App(server, "bystander")
        assert [Chat(other.url, stream=False).ask(WEATHER).calls for _ in range(3)] == [[OSLO]] * 3
        assert not costly.done()
        assert costly.result().outcome == "exhausted"


def test_a_slow_reader_slows_its_upstream(app, provider):
    written = []

    async def fast(request):
        response = await open_stream(request)
        while True:
            await response.write(sse(chunk({"content": "x" * 2**16})))
            written.append(2**16)

    def upstream_is_waiting():
        before = len(written)
        time.sleep(0.5)
        return before and before == len(written)

    # What upstream wrote says little: the kernel's socket buffers alone may take tens of megabytes.
    memory = psutil.Process(app.server.process.pid).memory_info
    idle = memory().rss
    provider.play(fast)
    with app.server.http.stream("POST", f"{app.url}/v1/chat/completions", json=chat_request(stream=True)):
        eventually(upstream_is_waiting)
        assert memory().rss - idle < 16 * MIB
        assert not provider.abandoned.is_set()


def test_metric_labels_are_capped(app, provider):
    provider.improvise = lambda request: Says(call(request.json["model"]))
    app.configure(max_retries=0)
    for number in range(130):
        app.post("chat/completions", json=chat_request(model=f"made_up_{number}"))
    samples = app.server.samples("toolmend_tool_calls_total", application=app.name)
    assert sum(sample.value for sample in samples) == 130
    models = {sample.labels["model"] for sample in samples}
    assert ("other" in models, len(models) <= 101) == (True, True)
    assert {sample.labels["tool"] for sample in samples} == {"(unlisted)"}
