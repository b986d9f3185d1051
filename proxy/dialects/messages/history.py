"""The conversation in a Messages request."""

from typing import Any

from proxy.core.model.history import History
from proxy.dialects.envelope import Json, objects, text_at
from proxy.dialects.transcript import Transcript


def read_history(system: Any, messages: Any) -> History:
    transcript = Transcript()
    transcript.add_message("system", system)
    for message in objects(messages):
        role, content = text_at(message, "role"), message.get("content")
        if isinstance(content, list):
            _add_blocks(transcript, role, objects(content))
        else:
            transcript.add_message(role, content)
    return transcript.history()


def _add_blocks(transcript: Transcript, role: str, blocks: list[Json]) -> None:
    said = []
    for block in blocks:
        kind = text_at(block, "type")
        if kind == "tool_use":
            transcript.add_call(text_at(block, "id"), text_at(block, "name"), block.get("input"))
        elif kind == "tool_result":
            transcript.add_result(
                text_at(block, "tool_use_id"), block.get("content"), is_error=block.get("is_error") is True
            )
        elif kind.endswith("_tool_result"):
            # A tool that the provider ran itself, such as a fetched page.
            transcript.add_result(text_at(block, "tool_use_id"), [block])
        else:
            transcript.has_unseen_text |= kind == "compaction"
            said.append(block)
    if said:
        transcript.add_message(role, said, is_beside_results=len(said) < len(blocks) and role == "user")
