"""Trials as OpenTelemetry spans. Only `encoding` needs the extra."""
