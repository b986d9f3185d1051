"""What the core has to know of a call that is no plain function call."""

from proxy.core.model.reply import Call
from proxy.dialects.envelope import text_at

UNSIGNED = "skip_thought_signature_validator"
"""Google's stand-in for the signature of a call that its API did not issue."""
# Each kind of call keeps what the model wrote under a key of its own.
_INPUT_KEYS = ("custom", "input", "operation", "action")


def with_wire_facts(call: Call) -> Call:
    if call.opaque:
        call.opaque_input = {key: call.wire[key] for key in _INPUT_KEYS if key in call.wire}
    if not call.name:
        call.other_name = text_at(call.wire, "name") or text_at(call.wire, "type").removesuffix("_call")
    return call
