"""What a reason for ending a reply means. Gateways carry reasons from one API to another, so one table serves."""

import re

from proxy.core.model.reply import Finish

_REASONS: dict[Finish, tuple[str, ...]] = {
    "stop": (
        *("stop", "tool_calls", "function_call"),  # OpenAI
        *("end_turn", "stop_sequence", "tool_use", "pause_turn", "compaction"),  # Anthropic
        *("eos", "eos_token"),  # Together, TGI
        *("complete", "tool_call"),  # Cohere
        "completed",  # a status in Responses
    ),
    "limit": (
        *("length", "max_output_tokens"),  # OpenAI
        *("max_tokens", "model_context_window_exceeded"),  # Anthropic, Gemini
        "continuation",  # Gemini, whose SDK then asks for the rest
        "model_length",  # Mistral
    ),
    "filtered": (
        "content_filter",  # OpenAI
        "refusal",  # Anthropic
        *("safety", "recitation", "blocklist", "prohibited_content", "spii"),  # Gemini
        *("content_filtered", "guardrail_intervened"),  # Bedrock
        "error_toxic",  # Cohere
        "sensitive",  # Zhipu
    ),
    "failed": (
        "error",  # OpenRouter, Mistral, vLLM
        *("abort", "repetition"),  # vLLM, SGLang
        "insufficient_system_resource",  # DeepSeek
        "network_error",  # Zhipu
        *("server_timeout", "timeout"),
        *("failed", "cancelled"),  # statuses in Responses
    ),
}
_MEANINGS = {reason: finish for finish, reasons in _REASONS.items() for reason in reasons}
# Gemini's two, and Bedrock's. Gateways change their case, or put words in front.
_BAD_CALL = re.compile(r"malformed_function_call|unexpected_tool_call|malformed_tool_use", re.I)
_PLACEHOLDERS = frozenset(("", "null", "none", "finish_reason_unspecified"))


def stated(reason: str) -> str | None:
    """The reason, unless it only stands in for none."""
    return None if reason.lower() in _PLACEHOLDERS else reason


def is_malformed_call(reason: str | None) -> bool:
    return reason is not None and _BAD_CALL.search(reason) is not None


def known_finish(reason: str | None) -> Finish | None:
    return _MEANINGS.get(reason.lower()) if reason else None


def finish_for(reason: str | None, *, has_calls: bool) -> Finish:
    """A reason that is not known counts as a failure: the app then gets it as it came, and can judge for itself."""
    finish = "stop" if reason is None else known_finish(reason) or "failed"
    if finish == "stop" and has_calls:
        return "calls"
    return finish
