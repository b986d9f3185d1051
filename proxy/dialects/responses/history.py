"""The conversation in a Responses request."""

from typing import Any

from proxy.core.model.history import History
from proxy.dialects.envelope import Json, objects, text_at
from proxy.dialects.responses.wire import ANSWERABLE
from proxy.dialects.transcript import Transcript

# Each kind of call keeps what the model wrote under a key of its own.
_INPUT_KEYS = ("arguments", "input", "action", "operation")


def read_history(instructions: Any, items: list[Any]) -> History:
    transcript = Transcript()
    transcript.add_message("system", instructions)
    for item in objects(items):
        kind = text_at(item, "type")
        if kind in ANSWERABLE:
            name = text_at(item, "name") or kind.removesuffix("_call")
            transcript.add_call(text_at(item, "call_id"), name, _input_of(item))
        elif "output" in item:
            call_id = text_at(item, "call_id") or text_at(item, "id")
            transcript.add_result(call_id, item["output"], is_error=item.get("status") == "failed")
        elif kind.endswith("_call") or kind == "compaction":
            transcript.has_unseen_text = True
        else:
            transcript.add_message(text_at(item, "role"), item.get("content"))
    return transcript.history()


def _input_of(item: Json) -> Any:
    for key in _INPUT_KEYS:
        if key in item:
            return item[key]
    return None
