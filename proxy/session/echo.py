"""The form in which a re-prompt gives the model's own call back to the provider."""

import re
from dataclasses import replace

import msgspec

from proxy.repair.findings import Call
from proxy.session.calls import CheckedCall

_NOT_IN_A_NAME = re.compile(r"[^a-zA-Z0-9_-]+")
_OBJECT = msgspec.json.Decoder(dict[str, msgspec.Raw])


def echoed(item: CheckedCall) -> Call:
    """Providers refuse a history with an odd name, or with arguments that are not a JSON object."""
    if item.call.opaque:
        return item.call
    # A server that made a function call of a custom one may know no other kind.
    call = replace(item.as_delivered(), custom_input=None)
    name = item.tool.name if item.tool else _NOT_IN_A_NAME.sub("_", call.name)[:64]
    return replace(call, name=name, arguments=_echoed_arguments(item))


def _echoed_arguments(item: CheckedCall) -> str:
    verdict, sent = item.verdict, item.call.arguments
    was_checked = item.spec is not None and item.mode == "enforce" and not item.call.fault
    if was_checked and not verdict.faults_of_values:
        return verdict.arguments
    if was_checked and verdict.readable is None:
        return "{}"
    return sent if _is_json_object(sent) else "{}"


def _is_json_object(arguments: str) -> bool:
    try:
        _OBJECT.decode(arguments)
    except (ValueError, RecursionError):
        return False
    return True
