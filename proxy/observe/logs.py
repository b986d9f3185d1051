"""Log lines, for a terminal or as JSON. Whatever a client or model wrote is quoted, so a line stays one line."""

import json
import logging
import re
import sys
import time
import traceback
from typing import Any

log = logging.getLogger("toolmend")

_PLAIN = re.compile(r"[\w.,:/*@+-]+", re.A)


def log_failure(message: str, error: BaseException, **fields: Any) -> None:
    """Logs where an exception came from, but not its text, which may quote arguments or a prompt."""
    frames = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in traceback.extract_tb(error.__traceback__)]
    log.error(message, extra={"fields": {**fields, "error": type(error).__name__, "trace": frames[-12:]}})


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        moment = f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(record.created))}.{int(record.msecs):03d}Z"
        fields: dict[str, Any] = getattr(record, "fields", {})
        if record.exc_info:
            fields = fields | {"exception": self.formatException(record.exc_info)}
        message = record.getMessage().strip()
        if self._as_json:
            return json.dumps({"time": moment, "level": record.levelname.lower(), "message": message, **fields})
        pairs = [f"{key}={_text(value)}" for key, value in fields.items() if value not in ([], None)]
        return " ".join([moment, f"{record.levelname:7}", message if message.isprintable() else ascii(message), *pairs])


def _text(value: Any) -> str:
    text = ",".join(value) if isinstance(value, list) else str(value)
    return text if _PLAIN.fullmatch(text) else json.dumps(text, ensure_ascii=not text.isprintable())


def configure_logging(log_format: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter(log_format == "json"))
    # An unfinished response is how a broken download is passed on, and toolmend has logged the cause.
    handler.addFilter(lambda record: record.name != "uvicorn.error" or "ASGI callable returned" not in str(record.msg))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    log.setLevel(logging.INFO)
    # Looking these up for each line costs as much as writing it.
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    logging._srcfile = None
