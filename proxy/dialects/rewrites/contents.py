"""Heals what messages and results hold: nothing at all, something in the wrong place, or half a character."""

import re
from typing import Any

from proxy.core.model.reply import NOTHING_SAID
from proxy.dialects import envelope
from proxy.dialects.envelope import Json, objects, text_at
from proxy.dialects.rewrites.histories import ATTACHED, is_text, marked_content
from proxy.dialects.rewrites.shape import Shape, without

_NO_OUTPUT = "(no output)"
_MOVED = "[What else the tool gave follows the results.]"
_ATTACHMENTS = ("image_url", "input_image", "image", "file", "input_file", "document", "input_audio")
_PAYLOADS = frozenset(("image_url", "file", "source", "file_id", "file_data", "file_url", "input_audio"))
_OTHER_PARTS = ("search_result", "tool_reference", "encrypted_content")
_HALF = re.compile("[\ud800-\udfff]")
# Arguments are JSON within a string. Whole pairs and escaped backslashes are matched only to be passed over.
_ESCAPED_HALF = re.compile(r"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)", re.I)


def filled(shape: Shape, body: Json) -> Json:
    def rewrite(entries: list[Json]) -> list[Json]:
        healed = []
        for position, entry in enumerate(entries, 1):
            entry = shape.with_results(entry, lambda result: _filled_result(result, shape.output))
            role = shape.role_of(entry)
            if not role or not _has_a_blank(entry):
                healed.append(entry)
                continue
            entry = without(entry, *(key for key in ("tool_calls", "function_call") if not entry.get(key)))
            # A model would go on from its own last words. To drop any other turn would put the roles out of order.
            is_start_of_reply = role == "assistant" and position == len(entries)
            if content := _without_blanks(entry.get("content")):
                healed.append(entry | {"content": content})
            elif "tool_calls" in entry or "function_call" in entry:
                healed.append(entry | {"content": None})
            elif role not in ("system", "developer") and not is_start_of_reply:
                healed.append(entry | {"content": text_at(entry, "refusal") or NOTHING_SAID})
        return healed

    if shape.system and isinstance(body.get(shape.system), list):
        body = body | {shape.system: _without_blanks(body[shape.system])}
    return shape.with_history(body, rewrite)


def _has_a_blank(entry: Json) -> bool:
    if "role" not in entry or entry.get("audio"):
        return False
    content = entry.get("content")
    if content is None and (entry.get("tool_calls") or entry.get("function_call")):
        return False
    return not content or _without_blanks(content) != content or entry.get("tool_calls") == []


def _without_blanks(content: Any) -> Any:
    if isinstance(content, str):
        return content if content.strip() else ""
    if isinstance(content, list):
        return [part for part in content if not is_text(part) or text_at(part, "text").strip()]
    return content


def _filled_result(result: Json, key: str) -> Json:
    output = _without_blanks(result.get(key))
    return result | {key: _NO_OUTPUT if output in (None, "", []) else output}


def results_as_text(shape: Shape, body: Json) -> Json:
    """An app may pass on a tool's JSON as it is, where the API wants text or parts."""

    def as_text(result: Json) -> Json:
        output = result.get(shape.output)
        if output is None or isinstance(output, str):
            return result
        if isinstance(output, list) and all(map(_is_part, output)):
            return result
        return result | {shape.output: envelope.dumps(output).decode()}

    return shape.with_entries(body, lambda entry: shape.with_results(entry, as_text))


def _is_part(item: Any) -> bool:
    return isinstance(item, dict) and (is_text(item) or _is_attachment(item) or item.get("type") in _OTHER_PARTS)


def _is_attachment(part: Json) -> bool:
    return part.get("type") in _ATTACHMENTS and not _PAYLOADS.isdisjoint(part)


def attachments_after_results(shape: Shape, body: Json) -> Json:
    """Images and files move to a user's turn, which most servers allow them in, after all the results of that step."""
    moved: list[Json] = []

    def as_text(result: Json) -> Json:
        parts = objects(result.get(shape.output))
        attached = [part for part in parts if _is_attachment(part)]
        if not attached or not all(is_text(part) or _is_attachment(part) for part in parts):
            return result
        moved.extend(objects(marked_content(attached, shape.text_type, ATTACHED)))
        texts = [text_at(part, "text") for part in parts if is_text(part)]
        return result | {shape.output: "\n".join([*texts, _MOVED])}

    def rewrite(entries: list[Json]) -> list[Json]:
        healed = []
        for entry, following in zip(entries, [*entries[1:], {}], strict=False):
            healed.append(shape.with_results(entry, as_text))
            if moved and shape.role_of(following) != "tool":
                healed.append(shape.message("user", moved.copy()))
                moved.clear()
        return healed

    return shape.with_history(body, rewrite)


def whole_characters(value: Any) -> Any:
    """JavaScript cuts a string between the halves of an emoji. What is left becomes the replacement character."""
    if isinstance(value, str):
        return value if value.isascii() else _HALF.sub("\ufffd", value)
    if isinstance(value, list):
        return list(map(whole_characters, value))
    if not isinstance(value, dict):
        return value
    healed = {whole_characters(key): whole_characters(inner) for key, inner in value.items()}
    if arguments := text_at(healed, "arguments"):
        healed["arguments"] = _ESCAPED_HALF.sub(lambda found: "\ufffd" if found[1] else found[0], arguments)
    return healed
