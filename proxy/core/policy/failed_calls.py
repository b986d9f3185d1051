"""Whether an earlier call's result says that it failed. Only Messages has a mark for that, so conventions count too."""

import re
from typing import Any

# As the Agents SDK, LangChain and most hand-written loops begin the text of an error.
_ERROR_TEXT = re.compile(r"\s*+(?:error(?![\w-])|an error occurred\b|\w*(?:Error|Exception):)", re.I)
_SET_IF_FAILED = ("error", "errors", "isError", "is_error")
_FALSE_IF_FAILED = ("ok", "success", "found", "exists")
_STATUSES = ("error", "failed", "failure", "not_found")


def says_that_it_failed(result: Any) -> bool:
    """`result` is parsed, if it is JSON."""
    if isinstance(result, str):
        return _ERROR_TEXT.match(result) is not None
    if not isinstance(result, dict):
        return False
    if any(result.get(key) for key in _SET_IF_FAILED) or any(result.get(key) is False for key in _FALSE_IF_FAILED):
        return True
    status = result.get("status")
    return str(status).lower() in _STATUSES or (type(status) is int and 400 <= status < 600)
