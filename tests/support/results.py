"""What the app got, in forms that a test can compare whole."""


def inputs(played):
    """Each call's arguments as they stand on the wire, or a custom tool's input."""
    return [item.wire["custom"]["input"] if item.opaque else item.arguments for item in played.turn.calls]


def wire_ids(played):
    return [item.wire.get("call_id", item.wire.get("id")) for item in played.turn.calls]
