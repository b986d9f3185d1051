"""`toolmend.wrap`, with the official SDKs on real sockets. The playbook runs each of its scenarios through it too."""

import asyncio
import gc
import json
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import anthropic
import httpx
import httpx2
import ollama
import openai
import pytest
from google import genai

import toolmend
from tests.support import sdks
from tests.support.models import Refund, counting_refund
from tests.support.script import Says, Sends, call, fails
from tests.support.server import eventually, free_port
from tests.support.shop import LIMIT, policy
from tests.support.tools import BAD, GOOD, OSLO, SLOPPY, WEATHER, chat_request

REFUND = {"name": "Refund", "parameters": Refund.model_json_schema()}
KEY = {"api_key": "sk-test-key", "max_retries": 0}


def refund(amount):
    return call("Refund", order="A-17", amount=amount)


def new_client(provider, api, is_async=False, **options):
    if api is sdks.Gemini:
        return genai.Client(api_key="sk-test-key", http_options={"base_url": provider.url.removesuffix("/v1")})
    if api is sdks.Ollama:
        return (ollama.Client, ollama.AsyncClient)[is_async](provider.url.removesuffix("/v1"))
    if api is sdks.Messages:
        kind, url = (anthropic.Anthropic, anthropic.AsyncAnthropic)[is_async], provider.url.removesuffix("/v1")
    else:
        kind, url = (openai.OpenAI, openai.AsyncOpenAI)[is_async], provider.url
    return kind(base_url=url, **KEY | options)


@pytest.fixture
def wrapped(provider, api, stream):
    """A conversation through a wrapped client, for each API, whole and streamed."""

    def wrapped(*tools, **options):
        conversation = api(provider.url.removesuffix("/v1"), stream)
        conversation.wrap = lambda client: toolmend.wrap(client, tools, **options)
        return conversation

    return wrapped


@pytest.fixture
def plain(provider):
    return new_client(provider, sdks.Chat)


def calls_in(completion):
    return [
        (made.function.name, json.loads(made.function.arguments)) for made in completion.choices[0].message.tool_calls
    ]


def test_a_conversation_is_repaired_and_reprompted(wrapped, provider):
    provider.play(Says("One moment.", SLOPPY), Says(BAD), Says(GOOD), Says("Sunny."))
    conversation = wrapped()
    seen = [conversation.ask(), conversation.go_on(), conversation.go_on()]
    assert [(turn.text, turn.calls, turn.outcome) for turn in seen] == [
        ("One moment.", [OSLO], "repaired"),
        ("", [OSLO], "reprompted"),
        ("Sunny.", [], None),
    ]


def test_a_validator_runs_once_for_each_attempt_and_the_model_is_told(wrapped, provider):
    (model, seen), results = counting_refund(), []
    provider.play(Says(refund("900")), Says(refund(500)))
    assert wrapped(model, on_call=results.append).ask(REFUND).calls == [("Refund", {"order": "A-17", "amount": 500})]
    assert seen == [900, 500]
    (result,), (told,) = results, provider.requests[1].feedback
    assert "/amount: a refund above 500 needs a manager" in told
    assert (result.outcome, result.attempts, result.instance.amount) == ("reprompted", 2, 500)
    assert ([fault.rule for fault in result.faults], told.startswith(result.feedback)) == (["validators"], True)


@pytest.mark.parametrize(("api", "stream"), [(sdks.Chat, False)])
def test_a_check_that_needs_more_time_runs_no_validator_twice(wrapped, provider):
    model, seen = counting_refund()
    provider.play(*(Says(call("Refund", order="A" * 200_000, amount=amount)) for amount in (900, 500)))
    assert (wrapped(model).ask(REFUND).outcome, seen) == ("reprompted", [900, 500])


@pytest.mark.parametrize("settings", [{}, {"on_exhausted": "passthrough"}, {"profile": "agent"}], ids=str)
def test_what_a_validator_refuses_never_goes_out(wrapped, provider, settings):
    provider.improvise = lambda request: Says(refund(900))
    seen = wrapped(Refund, **settings).ask(REFUND)
    assert (seen.calls, seen.outcome, seen.finish, len(provider.requests)) == ([], "exhausted", "stop", 3)


def test_a_fault_in_a_validator_is_an_error_and_no_reprompt(wrapped, provider, caplog):
    provider.play(Says(refund(13)))
    with pytest.raises(sdks.ERRORS, match="a validator of Refund raised KeyError"):
        wrapped(counting_refund()[0]).ask(REFUND)
    assert (len(provider.requests), caplog.records[-1].exc_info[0]) == (1, KeyError)


def test_a_policy_alone_takes_the_requests_schema(wrapped, provider):
    limit = {
        "name": "Refund",
        "policy": {"rules": [{"check": "args.amount <= 50", "on_fail": "deny", "message": "No."}]},
    }
    provider.play(Says(refund("50")), Says(refund("51")))
    conversation = wrapped(limit)
    assert conversation.ask(REFUND).calls == [("Refund", {"order": "A-17", "amount": 50})]
    denied = conversation.go_on()
    assert (denied.calls, denied.outcome, denied.text) == ([], "denied", "I can't do that. No.")


@pytest.mark.parametrize("name", ["refund", "mcp__shop__Refund"])
@pytest.mark.parametrize(
    "beside", [[], [{"name": "all", "match": ["*"], "policy": {"max_repeats": 3}}]], ids=["alone", "beside a policy"]
)
def test_a_model_whose_name_only_resembles_the_tools_is_an_error(wrapped, provider, name, beside):
    with pytest.raises(sdks.STATUS_ERRORS, match="the model is named") as raised:
        wrapped(Refund, *beside).ask(REFUND | {"name": name})
    assert (sdks.status_of(raised.value), provider.requests) == (400, [])


@pytest.mark.parametrize("stream", [True])
def test_text_streams_before_the_reply_has_ended(wrapped, provider):
    gate, conversation = threading.Event(), wrapped()
    provider.play(Says("Let me look that up.", SLOPPY, gate=gate))
    conversation.on_text = lambda piece: gate.set()
    assert conversation.ask().calls == [OSLO]


def test_in_shadow_the_reply_is_untouched_and_the_callback_is_told(wrapped, provider):
    results = []
    provider.play(Says(BAD))
    seen = wrapped(mode="shadow", on_call=results.append).ask()
    assert (seen.calls, [result.outcome for result in results]) == (
        [("get_weather", json.loads(BAD.arguments))],
        ["invalid"],
    )


@pytest.mark.parametrize("api", [sdks.Responses])
def test_a_stored_response_goes_on_from_its_retry_and_rules_see_it(wrapped, provider):
    once = {"name": "get_weather", "policy": {"rules": [{"check": "size(calls) < 2", "on_fail": "deny"}]}}
    provider.reads_back = True
    provider.play(Says(BAD), Says(GOOD), Says(GOOD), Says(GOOD))
    conversation = wrapped(once)
    outcomes = [conversation.ask().outcome, conversation.go_on_by_id().outcome, conversation.go_on_by_id().outcome]
    assert outcomes == ["reprompted", None, "denied"]


@asynccontextmanager
async def closed_after(client):
    async with getattr(client, "aio", client):
        yield client


async def ask_async(client, api, stream):
    """The arguments that the app gets."""
    if api is sdks.Gemini:
        asked = {"model": "m", "contents": "Please help.", "config": {"tools": [api.offer(WEATHER)]}}
        models = client.aio.models
        reply = await (models.generate_content_stream if stream else models.generate_content)(**asked)
        return ([chunk async for chunk in reply][-1] if stream else reply).function_calls[0].args
    asked = {
        "model": "m",
        "tools": [api.offer(WEATHER)],
        "input" if api is sdks.Responses else "messages": api("", stream).history,
    }
    if api is sdks.Ollama:
        reply = await client.chat(stream=stream, **asked)
        return ([chunk async for chunk in reply][-2] if stream else reply).message.tool_calls[0].function.arguments
    if api is sdks.Messages:
        if not stream:
            return (await client.messages.create(max_tokens=99, **asked)).content[-1].input
        async with client.messages.stream(max_tokens=99, **asked) as events:
            return (await events.get_final_message()).content[-1].input
    resource = client.chat.completions if api is sdks.Chat else client.responses
    if stream:
        async with resource.stream(**asked) as events:
            reply = await (events.get_final_completion() if api is sdks.Chat else events.get_final_response())
    else:
        reply = await resource.create(**asked)
    return json.loads(
        (reply.choices[0].message.tool_calls[0].function if api is sdks.Chat else reply.output[-1]).arguments
    )


def test_an_async_client_serves_requests_side_by_side(provider, api, stream):
    provider.improvise = lambda request: Says(GOOD) if "soon" in request.body.decode() else Says("Hm.", BAD, pause=0.05)

    async def main():
        async with closed_after(new_client(provider, api, is_async=True)) as original:
            client = toolmend.wrap(original)
            assert type(client) is type(original)
            return await asyncio.gather(*(ask_async(client, api, stream) for _ in range(8)))

    assert (asyncio.run(main()), len(provider.requests)) == ([OSLO[1]] * 8, 16)


def test_a_cancelled_request_ends_upstream(provider, api):
    provider.play(Says("Thinking.", GOOD, gate=threading.Event()))

    async def main():
        async with closed_after(new_client(provider, api, is_async=True)) as original:
            asking = asyncio.create_task(ask_async(toolmend.wrap(original), api, stream=True))
            await asyncio.to_thread(eventually, lambda: provider.requests)
            await asyncio.sleep(0.1)
            asking.cancel()
            with pytest.raises(asyncio.CancelledError):
                await asking
            return await asyncio.to_thread(provider.abandoned.wait, 30)

    assert asyncio.run(main())


def test_a_stream_that_is_closed_early_ends_upstream(plain, provider):
    provider.play(Says("Thinking.", GOOD, gate=threading.Event()))
    with toolmend.wrap(plain).chat.completions.create(**chat_request(stream=True)) as chunks:
        next(chunks)
    assert provider.abandoned.wait(30)


def test_a_stream_that_another_task_closes_brings_no_call(provider):
    provider.play(Says("Thinking.", GOOD, gate=threading.Event()))

    async def main():
        async with new_client(provider, sdks.Chat, is_async=True) as original:
            chunks = await toolmend.wrap(original).chat.completions.create(**chat_request(stream=True))
            text, has_all_text = "", asyncio.Event()

            async def stop():
                await has_all_text.wait()
                await chunks.close()

            stopping = asyncio.create_task(stop())
            with pytest.raises(openai.APIConnectionError):
                async for chunk in chunks:
                    text += chunk.choices[0].delta.content or ""
                    if text == "Thinking.":
                        has_all_text.set()
            await stopping
            return await asyncio.to_thread(provider.abandoned.wait, 30)

    assert asyncio.run(main())


def test_a_plain_client_works_in_threads_and_under_a_running_loop(plain, provider):
    provider.improvise = lambda request: Says(SLOPPY)
    client = toolmend.wrap(plain)

    async def as_in_a_notebook():
        return calls_in(client.chat.completions.create(**chat_request()))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: asyncio.run(as_in_a_notebook()), range(12))) == [[OSLO]] * 12


@pytest.mark.parametrize("http", [httpx2, httpx], ids=lambda http: http.__name__)
def test_each_attempt_keeps_the_clients_settings(provider, http):
    hooked = []
    own_http = http.Client(headers={"x-pool": "1"}, event_hooks={"request": [hooked.append]}, timeout=7)
    original = new_client(
        provider, sdks.Chat, http_client=own_http, default_headers={"x-team": "a"}, default_query={"v": "2"}
    )
    provider.play(Says(BAD), Says(GOOD))
    client = toolmend.wrap(original).with_options(default_headers={"x-user": "b"})
    assert calls_in(client.chat.completions.create(**chat_request())) == [OSLO]
    for sent in provider.requests:
        headers = [sent.headers[name] for name in ("authorization", "x-pool", "x-team", "x-user")]
        assert (sent.path, headers) == ("/v1/chat/completions?v=2", ["Bearer sk-test-key", "1", "a", "b"])
    assert [request.extensions["timeout"]["read"] for request in hooked] == [7, 7]


def test_the_original_is_left_as_it_was(plain, provider):
    provider.play(Says(SLOPPY))
    with toolmend.wrap(plain) as client:
        assert type(client) is openai.OpenAI
    assert calls_in(plain.chat.completions.create(**chat_request())) == [("get_weather", {"city": "Oslo", "days": "3"})]


def test_azures_retry_goes_to_the_other_deployment(provider):
    azure = openai.AzureOpenAI(azure_endpoint=provider.url.removesuffix("/v1"), api_version="1", **KEY)
    provider.play(Says(BAD), Says(GOOD))
    toolmend.wrap(azure, max_retries=1, retry_model="big").chat.completions.create(**chat_request())
    assert [sent.path for sent in provider.requests] == [
        f"/openai/deployments/{model}/chat/completions?api-version=1" for model in ("m", "big")
    ]


def test_upstreams_failures_are_the_sdks_own_errors_and_it_retries_them(provider, plain):
    nowhere = plain.with_options(base_url=f"http://127.0.0.1:{free_port()}/v1")
    with pytest.raises(openai.APIConnectionError):
        toolmend.wrap(nowhere).chat.completions.create(**chat_request())
    provider.play(Says(GOOD, pause=30), fails(429), Sends({}, 503, {"retry-after-ms": "1"}), Says(SLOPPY))
    with pytest.raises(openai.APITimeoutError):
        toolmend.wrap(plain).chat.completions.create(**chat_request(), timeout=0.2)
    with pytest.raises(openai.RateLimitError):
        toolmend.wrap(plain).chat.completions.create(**chat_request())
    assert calls_in(toolmend.wrap(plain.with_options(max_retries=1)).chat.completions.create(**chat_request())) == [
        OSLO
    ]


def test_other_routes_pass_unless_they_could_bring_a_call_past_a_policy(plain, provider):
    provider.play(Sends({"data": []}), Sends({"id": "resp_1"}))
    guarded = toolmend.wrap(plain, [Refund])
    assert (guarded.models.list().data, toolmend.wrap(plain).responses.retrieve("resp_1").id) == ([], "resp_1")
    with pytest.raises(openai.PermissionDeniedError, match="may carry a call"):
        guarded.responses.retrieve("resp_1")
    assert (str(guarded.websocket_base_url), len(provider.requests)) == ("toolmend://websockets-are-not-checked", 2)


def test_a_parsed_answer_is_held_to_its_validators(plain, provider):
    provider.play(Says(refund(900).arguments), Says(f"```json\n{refund('40').arguments}\n```"))
    reply = toolmend.wrap(plain, [Refund]).chat.completions.parse(
        model="m", messages=chat_request()["messages"], response_format=Refund
    )
    assert reply.choices[0].message.parsed == Refund(order="A-17", amount=40)


def test_the_log_has_a_line_for_each_call_and_no_values(plain, provider, caplog):
    provider.play(Says(SLOPPY))
    with caplog.at_level(logging.INFO, "toolmend"):
        toolmend.wrap(plain).chat.completions.create(**chat_request())
    (line,) = [record.getMessage() for record in caplog.records if record.name == "toolmend"]
    assert line.endswith(
        "tool=get_weather outcome=repaired attempts=1 repairs=quoted-number raw_length=29 clean_length=27"
    )


def test_an_error_in_the_callback_is_logged_and_loses_no_reply(plain, provider, caplog):
    provider.play(Says(GOOD))
    reply = toolmend.wrap(plain, on_call=lambda result: 1 / 0).chat.completions.create(**chat_request())
    assert (calls_in(reply), caplog.records[-1].exc_info[0]) == ([OSLO], ZeroDivisionError)


def test_what_cannot_be_wrapped_is_refused(plain):
    with pytest.raises(TypeError, match="got AnthropicVertex"):
        toolmend.wrap(anthropic.AnthropicVertex(region="r", project_id="p", access_token="t"))
    with pytest.raises(TypeError, match="already wrapped"):
        toolmend.wrap(toolmend.wrap(plain).with_options(timeout=1))
    with pytest.raises(TypeError, match="plain function"):
        toolmend.wrap(plain, on_call=ask_async)


def test_a_gemini_client_that_nothing_else_refers_to_stays_open_and_the_original_is_not_checked(provider):
    client = toolmend.wrap(new_client(provider, sdks.Gemini))
    gc.collect()
    provider.play(Says(SLOPPY), Says(SLOPPY))
    asked = {"model": "m", "contents": "Hi", "config": {"tools": [sdks.Gemini.offer(WEATHER)]}}
    assert client.models.generate_content(**asked).function_calls[0].args == OSLO[1]
    original = client._api_client.original
    assert original.models.generate_content(**asked).function_calls[0].args == json.loads(SLOPPY.arguments)


def test_under_a_policy_geminis_other_ways_to_a_call_are_closed(provider):
    client = toolmend.wrap(new_client(provider, sdks.Gemini), [policy(LIMIT)])
    provider.play(Sends({"totalTokens": 7}))
    assert client.models.count_tokens(model="m", contents="Hi").total_tokens == 7
    with pytest.raises(genai.errors.ClientError, match="route_not_checked"):
        client.batches.create(model="m", src=[{"contents": "Hi"}])

    async def talk():
        async with client.aio.live.connect(model="m"):
            pass

    with pytest.raises(Exception, match="websockets-are-not-checked"):
        asyncio.run(talk())
    assert len(provider.requests) == 1
