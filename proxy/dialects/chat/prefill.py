"""A request may end with the start of the model's reply. In a re-prompt that start is part of the model's turn."""

from msgspec import Raw

from proxy.dialects import envelope
from proxy.dialects.chat.content import text_of

# Mistral and DeepSeek say `prefix`, and Kimi `partial`. They refuse the flag on any message but the last.
_FLAGS = ("prefix", "partial")


def without_prefill(messages: Raw, text: str, *, is_continued: bool) -> tuple[Raw, str]:
    """The messages before the prefill, and the turn's text with it. `is_continued` is vLLM's flag on the request."""
    listed = envelope.items(messages) if bytes(memoryview(messages)[:1]) == b"[" else []
    last = envelope.loads(listed[-1]) if listed else None
    if not isinstance(last, dict) or last.get("role") != "assistant":
        return messages, text
    if not is_continued and not any(last.get(flag) for flag in _FLAGS):
        return messages, text
    start = text_of(last.get("content"))
    # Mistral's reply repeats the start, and the others' do not.
    return Raw(envelope.dumps(listed[:-1])), start + text.removeprefix(start)
