"""Sets the SDK up. It reads the other `OTEL_*` variables itself, and exports from a thread of its own."""

import threading
from importlib.metadata import entry_points, version

from opentelemetry.sdk.resources import SERVICE_NAME, SERVICE_VERSION, OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter
from starlette.types import Scope

from proxy.observe.tracing.spans import RequestTrace

_FLUSH_SECONDS = 3


class Tracing:
    def __init__(self, exporters: list[str]) -> None:
        """Raises ValueError for an exporter that is not installed."""
        ours = Resource.create({SERVICE_NAME: "toolmend", SERVICE_VERSION: version("toolmend")})
        # Not the global provider, through which FastAPI would trace every probe and scrape.
        self._provider = TracerProvider(resource=ours.merge(OTELResourceDetector().detect()), shutdown_on_exit=False)
        for name in exporters:
            self._provider.add_span_processor(BatchSpanProcessor(_exporter(name)))
        self._tracer = self._provider.get_tracer("toolmend", version("toolmend"))

    def begin(self, scope: Scope, request_id: str) -> RequestTrace:
        return RequestTrace(self._tracer, scope, request_id)

    def close(self) -> None:
        """Blocks while the last spans go out, but does not wait out the retries to a collector that is away."""
        flushing = threading.Thread(target=self._provider.shutdown, daemon=True)
        flushing.start()
        flushing.join(_FLUSH_SECONDS)


def _exporter(name: str) -> SpanExporter:
    for entry in entry_points(group="opentelemetry_traces_exporter", name=name):
        exporter: SpanExporter = entry.load()()
        return exporter
    raise ValueError(f"the exporter {name!r} is not installed; toolmend's `otel` extra has those for OTLP")
