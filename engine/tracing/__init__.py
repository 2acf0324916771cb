"""Trials as OpenTelemetry spans. Only `ids` and `tracer` can be imported without the extra."""
