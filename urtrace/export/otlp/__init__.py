"""Spans to an OpenTelemetry receiver."""
