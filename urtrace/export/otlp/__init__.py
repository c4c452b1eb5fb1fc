"""Spans, metrics and logs for OpenTelemetry."""
