"""Words the fault of a text that can't be read."""

from proxy.core.model.excerpts import excerpt
from proxy.core.model.findings import CUT_OFF, Fault
from proxy.core.read.lenient import MAX_DEPTH, MAX_NUMBER_LENGTH, Unreadable

_QUOTED_CHARACTERS = 300
_LIMITS = {"too-deep": MAX_DEPTH, "number-size": MAX_NUMBER_LENGTH}


def unreadable_fault(error: Unreadable, text: str) -> Fault:
    if error.code in _LIMITS:
        return Fault("range", error.code, detail=str(_LIMITS[error.code]))
    if error.code == CUT_OFF.code:
        return CUT_OFF._replace(sent=excerpt(text, 200))

    start, length = error.at - _QUOTED_CHARACTERS // 2, _QUOTED_CHARACTERS + 1
    if start <= 0 or len(text) <= _QUOTED_CHARACTERS:
        around = excerpt(text[:length], length)
    else:
        around = "…" + excerpt(text[start : start + length], length)
    return Fault("syntax", error.code, (), str(error.at + 1), around)
