"""Settings that change the request, to make bad calls rarer."""

import json

import pytest

from tests.support.script import Says, call, fails
from tests.support.tools import BAD, GOOD, OSLO, tool

NOTE = tool("note", ["text"], text={"type": "string", "minLength": 2}, pinned="boolean")


def offered(request):
    first = request.json["tools"][0]
    first = first.get("function", first)
    return first.get("strict"), first.get("parameters") or first["input_schema"]


def test_the_calling_rules_are_the_same_on_every_turn(client, provider, app):
    app.configure(inject_rules=True)
    provider.play(Says(BAD), Says(GOOD), Says("Sunny."))
    client.ask()
    client.go_on()
    bodies = [request.json for request in provider.requests]
    prompts = {
        json.dumps(b.get("system") or b.get("instructions") or b.get("systemInstruction") or b["messages"][0])
        for b in bodies
    }
    assert len(prompts) == 1
    assert all(request.body.count(b"Never invent a value") == 1 for request in provider.requests)


def test_the_calling_rules_follow_the_apps_own_system_prompt(chat, provider, app):
    app.configure(inject_rules=True)
    provider.play(Says(GOOD))
    chat.history.insert(0, {"role": "system", "content": "Be brief."})
    chat.ask()
    system, user = provider.requests[0].json["messages"]
    assert system["content"].startswith("Be brief.\n\nWhen you call a tool")
    assert user["role"] == "user"


@pytest.mark.not_in("ollama", "gemini")
def test_the_strict_form_is_sent_and_undone(client, provider, app):
    app.configure(strict=True)
    unsaid = {} if client.api == "messages" else {"pinned": None}
    provider.play(Says(call("note", text="Hello", **unsaid)))
    assert client.ask(NOTE).calls == [("note", {"text": "Hello"})]
    strict, schema = offered(provider.requests[0])
    assert (strict, schema["additionalProperties"]) == (True, False)
    assert schema["required"] == ["text", *unsaid]
    assert app.metric("toolmend_tool_calls_total", outcome="valid") == 1


def test_what_the_strict_form_leaves_out_still_binds(client, provider, app):
    app.configure(strict=True)
    provider.play(Says(call("note", text="x")), Says(call("note", text="xy")))
    assert client.ask(NOTE).calls == [("note", {"text": "xy"})]


@pytest.mark.not_in("ollama", "gemini")
def test_a_schema_with_no_strict_form_is_sent_as_it_is(client, provider, app):
    app.configure(strict=True)
    free_form = tool("store", data="object")
    provider.play(Says("Done."))
    client.ask(free_form)
    assert offered(provider.requests[0]) == (None, free_form["parameters"])


@pytest.mark.not_in("ollama", "gemini")
def test_a_provider_that_refuses_the_strict_form_is_not_sent_it_again(client, provider, app):
    app.configure(strict=True)
    provider.play(fails(400, "strict is not supported"), Says(GOOD), Says("Sunny."))
    assert client.ask(model=app.name).calls == [OSLO]
    client.go_on(model=app.name)
    assert [offered(request)[0] for request in provider.requests] == [True, None, None]


def test_only_the_last_retry_goes_to_the_stronger_model(client, provider, app):
    app.configure(retry_model="large")
    provider.play(Says(BAD), Says(BAD), Says(GOOD))
    assert client.ask().calls == [OSLO]
    assert [request.model for request in provider.requests] == ["m", "m", "large"]


def test_a_tool_whose_calls_may_not_be_changed_is_not_sent_in_strict_form(chat, provider, app):
    app.configure(strict=True)
    app.register(NOTE, mode="shadow")
    provider.play(Says("Done."))
    chat.ask(NOTE)
    assert offered(provider.requests[0]) == (None, NOTE["parameters"])
