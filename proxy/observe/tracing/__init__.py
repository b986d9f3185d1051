"""OpenTelemetry spans. Only `switch` may be imported without the `otel` extra."""
