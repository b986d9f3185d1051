"""Log lines, for a terminal or as JSON. Whatever a client or model wrote is quoted, so a line stays one line."""

import asyncio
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
    as_json = False

    def format(self, record: logging.LogRecord) -> str:
        fields: dict[str, Any] = getattr(record, "fields", {})
        if record.exc_info:
            fields = fields | {"exception": self.formatException(record.exc_info)}
        return self.line(_moment(record.created), record.levelname, record.getMessage().strip(), fields)

    def line(self, moment: str, level: str, message: str, fields: dict[str, Any]) -> str:
        if self.as_json:
            return json.dumps({"time": moment, "level": level.lower(), "message": message, **fields})
        pairs = [f"{key}={_text(value)}" for key, value in fields.items() if value not in ([], None)]
        return " ".join([moment, f"{level:7}", message if message.isprintable() else ascii(message), *pairs])


_formatter = _Formatter()


class CallLog:
    """The line for each call. To save time, those of one turn of the event loop are written together."""

    def __init__(self) -> None:
        self._waiting: list[dict[str, Any]] = []

    def add(self, fields: dict[str, Any]) -> None:
        if not log.isEnabledFor(logging.INFO):
            return
        if not self._waiting:
            asyncio.get_running_loop().call_soon(self._write)
        self._waiting.append(fields)

    def _write(self) -> None:
        waiting, self._waiting, moment = self._waiting, [], _moment(time.time())
        sys.stderr.write("".join([f"{_formatter.line(moment, 'INFO', 'tool_call', fields)}\n" for fields in waiting]))


def _moment(seconds: float) -> str:
    return f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(seconds))}.{int(seconds % 1 * 1000):03d}Z"


def _text(value: Any) -> str:
    if type(value) is int:
        return str(value)
    text = ",".join(value) if isinstance(value, list) else str(value)
    return text if _PLAIN.fullmatch(text) else json.dumps(text, ensure_ascii=not text.isprintable())


def configure_logging(log_format: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    _formatter.as_json = log_format == "json"
    handler.setFormatter(_formatter)
    # An unfinished response is how a broken download is passed on, and toolmend has logged the cause.
    handler.addFilter(lambda record: record.name != "uvicorn.error" or "ASGI callable returned" not in str(record.msg))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    log.setLevel(logging.INFO)
