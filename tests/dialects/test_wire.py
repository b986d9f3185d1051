"""Replies in and deliveries out, in all three APIs, whole and streamed, with no server."""

import json

import pytest

from proxy.core.check.arguments import check
from proxy.core.model.contract import ToolSpec
from proxy.core.model.findings import MAX_ARGUMENT_BYTES, TOO_LARGE
from proxy.core.model.reply import Call, FinalChoice
from proxy.core.read.leaks.scanner import Scanner
from proxy.dialects.chat.request import ChatRequest
from proxy.dialects.delivery import Delivery
from proxy.dialects.messages.request import MessagesRequest
from proxy.dialects.responses.request import ResponsesRequest
from proxy.dialects.sse import Splitter
from tests.support import chat_provider, messages_provider, responses_provider
from tests.support.script import pieces, sse

TOOL = {"type": "function", "name": "f", "parameters": {}, "input_schema": {}}
REPORT = {"outcome": "repaired"}
MARKUP = '<tool_call>{"name": "f", "arguments": {"a": 1}}</tool_call>'


class Wire:
    """Upstream's reply is some texts, then a call if there are `arguments`. `seen` is what the app gets."""

    def __init__(self, stream):
        self.stream = stream
        self.request = self.dialect(json.dumps({"tools": [TOOL]}).encode())
        self.replies, self.writer, self.relayed, self.body = [], None, b"", b""

    def read(self, reason, arguments=None, texts=()):
        whole, events = self.upstream(reason, arguments, texts)
        return self.take(whole, events)

    def take(self, whole, events):
        if self.stream:
            reader = self.request.new_stream(lambda: Scanner(self.request.offers.names, bare=False))
            wire = b"".join(sse(event) for event in events if isinstance(event, dict | bytes))
            relayed = b"".join(map(reader.feed, Splitter().feed(wire)))
            if not self.replies:
                self.writer, self.relayed = reader, relayed
            self.replies.append(reader.reply())
        else:
            body = json.dumps(whole, ensure_ascii=False).encode()
            self.body = self.body or body
            self.replies.append(self.request.read_whole(body))
        return self.replies[-1].turns[0]

    def deliver(self, ending, report=REPORT):
        delivery = Delivery(self.replies, [ending], None, report)
        if not self.stream:
            return self.seen_whole(json.loads(self.request.write_whole(delivery) or self.body))
        events = Splitter().feed(self.relayed + self.writer.finish(delivery))
        return self.seen_streamed([json.loads(event.data) for event in events if event.data != b"[DONE]"])


class Chat(Wire):
    dialect, ordinary, filtered = ChatRequest, "tool_calls", "content_filter"

    def upstream(self, reason, arguments, texts):
        message = {"content": "".join(texts)}
        deltas = [{"content": piece} for piece in pieces("".join(texts))]
        if arguments is not None:
            message["tool_calls"] = [{"id": "a", "index": 0, "function": {"name": "f", "arguments": arguments}}]
            deltas.append({"tool_calls": message["tool_calls"]})
        events = [*map(chat_provider.chunk, deltas), chat_provider.chunk({}, reason), chat_provider.DONE]
        return chat_provider.completion(message, finish=reason), events

    def seen_whole(self, body):
        (choice,) = body["choices"]
        return [choice["message"]["content"]], len(choice["message"].get("tool_calls", ())), choice["finish_reason"]

    def seen_streamed(self, events):
        deltas = [event["choices"][0]["delta"] for event in events]
        text = "".join(delta.get("content", "") for delta in deltas)
        return [text], sum("tool_calls" in delta for delta in deltas), events[-1]["choices"][0]["finish_reason"]


class Responses(Wire):
    dialect, ordinary, filtered = ResponsesRequest, "completed", "content_filter"

    def upstream(self, reason, arguments, texts):
        output = [
            {"type": "message", "id": f"m{n}", "content": [{"type": "output_text", "text": text}]}
            for n, text in enumerate(texts)
        ]
        if arguments is not None:
            output.append({"type": "function_call", "id": "fc", "call_id": "a", "name": "f", "arguments": arguments})
        ending = {"status": "incomplete", "incomplete_details": {"reason": reason}}
        whole = responses_provider.response(output, **({"status": reason} if reason in ("completed", None) else ending))
        return whole, responses_provider.events_of(whole)

    def seen_whole(self, body):
        texts = [item["content"][0]["text"] for item in body["output"] if item["type"] == "message"]
        reason = (body.get("incomplete_details") or {}).get("reason", body["status"])
        return texts, len(body["output"]) - len(texts), reason

    def seen_streamed(self, events):
        seen = self.seen_whole(events[-1]["response"])
        for index, text in enumerate(seen[0]):
            own = [event for event in events if event.get("output_index") == index]
            assert "".join(event.get("delta", "") for event in own) == text == own[-1]["item"]["content"][0]["text"]
        return seen


class Messages(Wire):
    dialect, ordinary, filtered = MessagesRequest, "tool_use", "refusal"

    def upstream(self, reason, arguments, texts):
        blocks = [{"type": "text", "text": text} for text in texts]
        if arguments is not None:
            blocks.append({"type": "tool_use", "id": "a", "name": "f", "input": json.loads(arguments or "{}")})
        whole = messages_provider.message(blocks, reason)
        return whole, messages_provider.events_of(whole, [arguments])

    def seen_whole(self, body):
        texts = [block["text"] for block in body["content"] if block["type"] == "text"]
        return texts, len(body["content"]) - len(texts), body["stop_reason"]

    def seen_streamed(self, events):
        blocks = [event["content_block"] for event in events if event["type"] == "content_block_start"]
        for event in events:
            if "text" in event.get("delta", ()):
                blocks[event["index"]]["text"] += event["delta"]["text"]
        return self.seen_whole({"content": blocks, **events[-2]["delta"]})


@pytest.fixture(params=[Chat, Responses, Messages])
def wire(request, stream):
    return request.param(stream)


def kept(turn):
    return list(turn.calls)


@pytest.mark.parametrize("report", [None, REPORT], ids=["untouched", "repaired"])
@pytest.mark.parametrize("reason", ["error", "abort", "repetition", "insufficient_system_resource", "server_timeout"])
def test_a_failure_keeps_its_reason_beside_a_whole_call(wire, reason, report):
    turn = wire.read(reason, '{"a": 1}')
    assert (turn.finish, turn.finish_was_stated) == ("failed", True)
    assert wire.deliver(FinalChoice("", kept(turn), "failed"), report)[1:] == (1, reason)


def test_a_filtered_call_keeps_its_reason(wire):
    turn = wire.read(wire.filtered, '{"a": 1}')
    assert wire.deliver(FinalChoice("", kept(turn), turn.finish))[1:] == (1, wire.filtered)


def test_a_reason_that_is_not_known_goes_out_as_it_came(wire):
    turn = wire.read("novelty", '{"a": 1}')
    assert turn.finish in ("failed", "limit")
    assert wire.deliver(FinalChoice("", kept(turn), turn.finish))[1:] == (1, "novelty")


@pytest.mark.parametrize("first", ["error", None])
def test_the_reason_is_that_of_the_attempt_that_ended_the_choice(wire, first):
    wire.read(first or wire.ordinary, '{"a": 1}')
    wire.read("abort", '{"a": 2}')
    assert wire.deliver(FinalChoice("", [], "failed", addition="Sorry."))[1:] == (0, "abort")


def test_a_good_retry_leaves_the_failure_behind(wire):
    wire.read("error", "")
    retry = wire.read(wire.ordinary, '{"a": 1}')
    ending = FinalChoice("", retry.calls[:1], "calls")
    assert wire.deliver(ending)[1:] == (1, wire.ordinary)


@pytest.mark.parametrize("reason", ["error", "refusal"])
def test_a_call_that_was_broken_off_has_no_arguments(wire, reason):
    assert wire.read(reason, "").calls[0].arguments == ""


@pytest.mark.parametrize(
    ("kind", "stream"), [(Chat, False), (Chat, True), (Messages, False), (Messages, True), (Responses, False)]
)
def test_a_missing_reason_can_be_told(kind, stream):
    turn = kind(stream).read(None, "")
    assert (turn.finish_was_stated, turn.calls[0].arguments) == (False, "")


def test_a_later_stop_does_not_hide_a_failure():
    events = [chat_provider.chunk({"content": "Hi"}, "abort"), chat_provider.chunk({}, "stop")]
    assert Chat(stream=True).take(None, events).finish == "failed"


BLANK = {"name": "", "arguments": ""}


@pytest.mark.parametrize("blank", [{"function_call": BLANK}, {"tool_calls": [{"id": "x", "function": BLANK}]}])
def test_a_blank_function_beside_text_is_no_call(stream, blank):
    wire, message = Chat(stream), {"content": MARKUP, **blank}
    turn = wire.take(chat_provider.completion(message, finish="stop"), [chat_provider.chunk(message, "stop")])
    assert (turn.calls, turn.finish, turn.may_leak) == ([], "stop", True)
    ending = FinalChoice(MARKUP, [], "stop")
    if stream:
        assert wire.deliver(ending, None) == ([MARKUP], 0, "stop")
    else:
        assert wire.request.write_whole(Delivery(wire.replies, [ending], None, None)) is None


@pytest.mark.parametrize(
    ("texts", "left"),
    [
        ([f"Look.\n{MARKUP}\nThen more."], ["Look.\nThen more."]),
        ([f"Look.\n{MARKUP}", "Then more."], ["Look.\n", "Then more."]),
        (["Look.\n", MARKUP, "Then more."], ["Look.\n", "Then more."]),
        (["Look.\n" + MARKUP[:20], MARKUP[20:] + "\nLook.\n"], ["Look.\n\nLook.\n"]),
        ([f"Look.\n{MARKUP}", "Look.\n"], ["Look.\n"]),
    ],
)
def test_markup_can_be_cut_from_the_middle_of_the_text(wire, texts, left):
    wire.read(wire.ordinary, texts=texts)
    wire.read(wire.ordinary)
    seen, calls, _ = wire.deliver(FinalChoice("".join(left), [Call("f", "{}", "a")], "calls"))
    assert ("".join(seen), calls) == ("".join(left), 1)
    assert isinstance(wire, Chat) or len(left) == 1 or seen == left


@pytest.mark.parametrize("texts", [[f"Look.\n{MARKUP}\nShall I?"], ["Look.\n", MARKUP, "Shall I?"], [MARKUP]])
def test_held_markup_can_be_left_in_the_text(wire, texts):
    wire.read(wire.ordinary, texts=texts)
    seen, calls, _ = wire.deliver(FinalChoice("".join(texts), [], "stop"))
    assert ("".join(seen), calls) == ("".join(texts), 0)


@pytest.mark.parametrize(("letter", "excess"), [("a", 0), ("a", 1), ("字", 0), ("字", 1)])
def test_the_size_limit_is_the_same_whole_and_streamed(wire, letter, excess):
    count, odd = divmod(MAX_ARGUMENT_BYTES + excess - len('{"a": ""}'), len(letter.encode()))
    turn = wire.read(wire.ordinary, '{"a": "' + letter * count + "a" * odd + '"}')
    call_error = wire.replies[0].call_error
    faults = [call_error.fault] if call_error else check(turn.calls[0].arguments, ToolSpec("f", b"{}")).faults
    assert faults == ([TOO_LARGE] if excess else [])
