"""Send a trace to an OpenTelemetry receiver."""

import argparse
import os

from urtrace.cli import complain
from urtrace.errors import UrtraceError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", metavar="TRACE")
    parser.add_argument("--to", required=True, choices=["otlp"])
    parser.add_argument("--endpoint", metavar="URL", help="[OTEL_EXPORTER_OTLP_ENDPOINT]")
    parser.add_argument(
        "--protocol", choices=["http/protobuf", "grpc"], help="[OTEL_EXPORTER_OTLP_PROTOCOL]"
    )
    parser.add_argument(
        "--with-sources", action="store_true", help="also send program sources and build logs"
    )
    parser.add_argument(
        "--with-values", action="store_true", help="also send the bytes of kernel arguments"
    )
    parser.add_argument(
        "--spans-per-trace",
        type=int,
        default=5000,
        metavar="N",
        help="start a new, linked trace after about N spans (%(default)s)",
    )
    parser.add_argument(
        "--retry-for",
        type=int,
        default=60,
        metavar="SECONDS",
        help="how long to wait for a receiver that is busy or has gone away (%(default)s)",
    )


def run(options: argparse.Namespace) -> int:
    from urtrace.export.otlp.settings import read_settings

    if not 1 <= options.spans_per_trace < 1 << 62:
        raise UrtraceError("--spans-per-trace must be a count of at least 1")
    settings = read_settings(os.environ, options.endpoint, options.protocol)
    from urtrace.export.otlp.exporter import Options, send_trace
    from urtrace.export.progress import progress_bar
    from urtrace.read.source import Source

    source = Source(options.trace)
    chosen = Options(
        options.spans_per_trace, options.retry_for, options.with_sources, options.with_values
    )
    with progress_bar("Sending", sum(chunk.visible for chunk in source.chunks.values())) as advance:
        delivery, losses = send_trace(source, settings, chosen, advance)
    for cause, count in losses.items():
        complain(f"not in the trace: {cause}: {count}")
    for reason in delivery.reasons:
        complain(f"{settings.label}: {reason}")
    complain(f"spans: {delivery.sent} sent, {delivery.rejected} rejected, {delivery.unsent} unsent")
    return 0 if delivery.complete else 1
