"""Turns tracing on if the `OTEL_*` variables ask for it. Otherwise the SDK is not even imported."""

import os
from typing import TYPE_CHECKING

from proxy.observe.logs import log

if TYPE_CHECKING:
    from proxy.observe.tracing.export import Tracing

_ENDPOINTS = ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
_OTLP_EXPORTERS = {"http/protobuf": "otlp_proto_http", "grpc": "otlp_proto_grpc"}


def start_tracing() -> "Tracing | None":
    """Platforms set these variables for every process, so what can't be done is a warning and stops nothing."""
    try:
        exporters = wanted_exporters()
        if not exporters:
            return None
        from proxy.observe.tracing.export import Tracing

        return Tracing(exporters)
    except ImportError:
        log.warning("tracing is off: the OTEL_* variables ask for it, but toolmend's `otel` extra is not installed")
    except ValueError as error:
        log.warning(f"tracing is off: {error}")
    return None


def wanted_exporters() -> list[str]:
    """By the names of their entry points."""
    if _variable("OTEL_SDK_DISABLED") == "true":
        return []
    names = [name.strip() for name in _variable("OTEL_TRACES_EXPORTER").split(",") if name.strip()]
    if not names and any(map(_variable, _ENDPOINTS)):
        names = ["otlp"]
    return [_entry_point(name) for name in names if name != "none"]


def _entry_point(exporter: str) -> str:
    if exporter != "otlp":
        return exporter
    protocol = _variable("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or _variable("OTEL_EXPORTER_OTLP_PROTOCOL")
    if protocol and protocol not in _OTLP_EXPORTERS:
        raise ValueError(f"the OTLP protocol must be {' or '.join(_OTLP_EXPORTERS)}, not {protocol!r}")
    return _OTLP_EXPORTERS[protocol or "http/protobuf"]


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip().lower()
