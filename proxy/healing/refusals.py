"""Reads from a refusal which of a request's faults it may be about."""

import re
from typing import NamedTuple

from proxy.dialects import envelope
from proxy.dialects.base import Request
from proxy.dialects.call_errors import call_error_in
from proxy.dialects.rewrites.healings import BROKEN_HISTORY, GRAMMAR, NAMESPACES, OF_TOOLS, SHAPE, Healing, Healings

STATUSES = (400, 422, 500)
_READ_BYTES = 4096

_REASONING = frozenset({Healing.MISSING_REASONING})
# Never a guess: Anthropic refuses a thinking block that it has not signed.
_THINKING = frozenset({Healing.MISSING_THINKING})
_CUSTOM = frozenset({Healing.CUSTOM_HISTORY})
_STRICT_TURNS = BROKEN_HISTORY | {Healing.TURN_AFTER_RESULT}

_WORDINGS: tuple[tuple[bytes, Healings], ...] = (
    (rb"failed to parse tool call arguments", BROKEN_HISTORY),  # llama.cpp
    (rb"invalid tool call arguments", BROKEN_HISTORY),  # Ollama
    (rb"line \d+ column \d+ \(char \d+\)", BROKEN_HISTORY),  # vLLM, in the words of Python's json
    (rb"arguments\W{1,3}must be (a )?(valid )?json", BROKEN_HISTORY),  # SGLang
    (rb"must be followed by tool messages|must be a response to a prece", BROKEN_HISTORY),  # OpenAI, DeepSeek
    (rb"no tool (output|call) found for", BROKEN_HISTORY),  # OpenAI's Responses
    (rb"ids were found without|unexpected .tool_use_id|tool_use\.input", BROKEN_HISTORY),  # Anthropic
    (rb"not the same number of function calls|unexpected role '\w+' after role", _STRICT_TURNS),  # Mistral
    (rb"expected last role user or tool|unexpected tool call id", _STRICT_TURNS),  # Mistral
    (rb"reasoning_content\W{1,3}(in the thinking|is missing|field)", BROKEN_HISTORY | _REASONING),  # DeepSeek, Kimi
    (rb"reasoning_content is missing|\]\.thinking\W{1,3}in the thinking mode", BROKEN_HISTORY | _THINKING),  # Messages
    (rb"cannot determine type of 'item'", _CUSTOM),  # llama.cpp
    (rb"(unknown|unsupported) input item type\W{1,6}custom_tool_call", _CUSTOM),  # Ollama
    (rb"pattern must start with|(parse|parsing) grammar", GRAMMAR),  # llama.cpp, LM Studio
    (rb"unrecognized schema", GRAMMAR | SHAPE),  # llama.cpp
    (rb"array schema missing items|(anyof|oneof|allof).{0,40} at the top level", SHAPE),  # OpenAI, Anthropic
    (rb"'type' of tool must be|(unsupported|unknown) tool type", NAMESPACES),  # llama.cpp, Ollama
    (rb"tool type namespace not supported|tools\.\d+\.type", NAMESPACES),  # vLLM's harmony, LM Studio
)
_NAMED = [(re.compile(wording), healings) for wording, healings in _WORDINGS]
_UNRELATED = re.compile(
    rb"context[ _](length|window|size)|prompt is too long|out of memory|api key|content[ _](filter|policy)"
)
_VOIDED_THINKING = re.compile(rb"invalid .signature. in .thinking")


class Refusal(NamedTuple):
    status: int
    body: bytes

    @property
    def may_be_healed(self) -> bool:
        if self.status not in STATUSES or self._is_about_a_new_call():
            return False
        return bool(self.named) or not _UNRELATED.search(self._words)

    @property
    def named(self) -> Healings:
        """The healings for the faults that the wording names. Empty for a wording that is not known."""
        words = self._words
        return frozenset(healing for wording, healings in _NAMED if wording.search(words) for healing in healings)

    def guesses(self, request: Request) -> list[Healings]:
        """For a wording that names none of the request's faults. The first that changes the request is sent."""
        if _VOIDED_THINKING.search(self._words):
            return []
        messages = bytes(request.fields.get("messages", b""))
        of_history = BROKEN_HISTORY
        # Most histories have no `reasoning_content`, and some servers refuse it. So its absence alone is no fault.
        if b'"reasoning_content"' in messages or re.search(rb"reasoning|thinking", self._words):
            of_history |= _REASONING
        # A change to the tools voids all signed thinking, and one to the history only what follows it.
        if b'"signature"' in messages or b'"redacted_thinking"' in messages:
            return [of_history, OF_TOOLS]
        return [of_history | OF_TOOLS, _CUSTOM]

    @property
    def _words(self) -> bytes:
        # Not the message alone: gateways wrap the server's error in fields of their own.
        return self.body[:_READ_BYTES].lower()

    def _is_about_a_new_call(self) -> bool:
        try:
            return call_error_in(envelope.loads(self.body), self.status) is not None
        except (ValueError, RecursionError):
            return False
