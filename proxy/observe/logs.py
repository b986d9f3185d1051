"""Log lines, for a terminal or as JSON. Whatever a client or model wrote is quoted, so a line stays one line."""

import json
import logging
import re
import sys
import time
import traceback
from contextlib import nullcontext, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

log = logging.getLogger("toolmend")

Line = tuple[int, str, dict[str, Any]]
"""A level, a message and its fields."""

_LEVELS = {logging.INFO: "INFO", logging.WARNING: "WARNING"}
# uvicorn speaks of connections and of its own start and stop, and never of a body.
_TRUSTED_LOGGERS = ("toolmend", "uvicorn")
_PLAIN = re.compile(r"[\w.,:/*@+-]+", re.A)


def log_failure(message: str, error: BaseException, **fields: Any) -> None:
    log.error(message, exc_info=error, extra={"fields": fields})


class _Formatter(logging.Formatter):
    """Leaves out the text of exceptions, and of libraries' messages. Either may quote arguments or a prompt."""

    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        message, fields = _content(record)
        return self.line(_moment(record.created), record.levelname, message, fields)

    def line(self, moment: str, level: str, message: str, fields: dict[str, Any]) -> str:
        if self._as_json:
            return json.dumps({"time": moment, "level": level.lower(), "message": message, **fields})
        return f"{moment} {level:7} {as_text(message, fields)}"


def as_text(message: str, fields: dict[str, Any]) -> str:
    line = message if message.isprintable() else ascii(message)
    for key, value in fields.items():
        is_a_word = type(value) is str and value.isalnum() and value.isascii()
        if not is_a_word and type(value) is not int:
            if value is None or value == []:
                continue
            value = ",".join(value) if isinstance(value, list) else str(value)
            if not _PLAIN.fullmatch(value):
                value = json.dumps(value, ensure_ascii=not value.isprintable())
        line += f" {key}={value}"
    return line


def write_lines(lines: list[Line]) -> None:
    """Many at once. A `LogRecord` and a system call for each would cost as much as checking its call."""
    handler = logging.root.handlers[0] if logging.root.handlers else None
    if not (isinstance(handler, logging.StreamHandler) and isinstance(handler.formatter, _Formatter)):
        for level, message, fields in lines:
            log.log(level, message, extra={"fields": fields})
    elif lines:
        moment, format_line = _moment(time.time()), handler.formatter.line
        text = "".join(
            [format_line(moment, _LEVELS[level], message, fields) + "\n" for level, message, fields in lines]
        )
        # As in `logging`, a log that can't be written stops nothing.
        with handler.lock or nullcontext(), suppress(OSError, ValueError):
            handler.stream.write(text)
            handler.stream.flush()


def _content(record: logging.LogRecord) -> tuple[str, dict[str, Any]]:
    fields: dict[str, Any] = getattr(record, "fields", {})
    if record.exc_info and record.exc_info[1]:
        fields = fields | _where(record.exc_info[1])
    if record.name.startswith(_TRUSTED_LOGGERS):
        return record.getMessage().strip(), fields
    return "a library reported a problem", fields | {"logger": record.name}


def _where(error: BaseException) -> dict[str, Any]:
    frames = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in traceback.extract_tb(error.__traceback__)]
    return {"error": type(error).__name__, "trace": frames[-12:]}


def _moment(seconds: float) -> str:
    return f"{_whole_second(int(seconds))}.{int(seconds % 1 * 1000):03d}Z"


@lru_cache(maxsize=1)
def _whole_second(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))


def configure_logging(log_format: str, file: Path | None = None) -> None:
    handler = logging.FileHandler(file, encoding="utf-8") if file else logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter(as_json=log_format == "json"))
    # An unfinished response is how a broken download is passed on, and toolmend has logged the cause.
    handler.addFilter(lambda record: record.name != "uvicorn.error" or "ASGI callable returned" not in str(record.msg))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    # No line shows its source, thread or process. These are the switches that the logging HOWTO names.
    logging._srcfile = None
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    logging.captureWarnings(True)
    log.setLevel(logging.INFO)
