"""What `export --to otlp` and `run --otlp` share: their options, and the account at the end."""

import argparse
import functools
import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from urtrace.cli import complain, loading
from urtrace.errors import UrtraceError
from urtrace.times import nanoseconds

if TYPE_CHECKING:
    from urtrace.endpoints import Settings
    from urtrace.export.otlp.exporter import Export

SWITCHED_OFF = "there is nothing to send: see OTEL_SDK_DISABLED and OTEL_TRACES_EXPORTER"
_NOUNS = {"logs": "findings", "metrics": "metric points", "traces": "spans"}


def add_options(parser: argparse.ArgumentParser, prefix: str = "") -> None:
    group = parser.add_argument_group("OpenTelemetry")

    def option(name: str, meaning: str, default: str = "", **how: Any) -> None:
        field = name.replace("-", "_")
        variable = f"URTRACE_OTLP_{field.upper()}"
        value: str | bool = os.environ.get(variable) or default
        if not how:
            value, how = value not in ("", "0"), {"action": "store_true"}
        text = f"{meaning} [{variable}{'=1' * ('action' in how)}]"
        group.add_argument(f"--{prefix}{name}", dest=field, default=value, help=text, **how)

    option("protocol", "http/protobuf or grpc; by default OTEL's", type=_protocol, metavar="NAME")
    option("with-sources", "also send program sources and build logs")
    option("with-values", "also send the bytes of kernel arguments")
    option("min-duration", "no spans shorter than this", "0s", type=nanoseconds, metavar="TIME")
    option("ratio", "spans for only this share of the calls", "1", type=_ratio, metavar="0..1")
    option("errors-only", "spans for only the calls that failed or never returned")
    option(
        "spans-per-trace", "start a new, linked trace after about N spans (%(default)s)", "5000",
        type=_count, metavar="N",
    )  # fmt: skip
    option(
        "retry-for", "how long to wait for a receiver once the program has ended (%(default)s)",
        "10" if prefix else "60", type=int, metavar="SECONDS",
    )  # fmt: skip


class Plan:
    """Checks the settings at once, and loads the exporter only when it is wanted."""

    def __init__(self, options: argparse.Namespace, endpoint: str | None) -> None:
        from urtrace.endpoints import metric_interval, read_endpoints

        self._options, warn = options, functools.cache(complain)  # once for all three signals
        self.endpoints: dict[str, Settings] = read_endpoints(
            os.environ, endpoint, options.protocol, warn
        )
        self._interval = metric_interval(os.environ, warn)

    def prepare(
        self, trace: str, program_runs: Callable[[], bool], from_start: bool, follows: bool = True
    ) -> "Export":
        # Arrow's own allocator would keep a second heap, of some 100 MB, beside numpy's.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin at first
        with loading():
            from urtrace.analysis.parts import parts_of
            from urtrace.export.otlp.by_parts import ExportByParts
            from urtrace.export.otlp.exporter import Export, Options
            from urtrace.export.otlp.model import Mapping
            from urtrace.export.otlp.sender import Patience
            from urtrace.read.source import Source

        given = vars(self._options) | {"min_duration_ns": self._options.min_duration}
        mapping = Mapping._make(given[field] for field in Mapping._fields)
        patience = Patience(self._options.retry_for, program_runs, complain)
        options = Options(mapping, patience, self._interval, from_start)
        source = Source(trace)
        if not follows and (self._options.scheduler or len(parts_of(source)) > 1):
            return ExportByParts(source, self.endpoints, options, self._options.scheduler)
        return Export(source, self.endpoints, options)


def account(export: "Export") -> bool:
    """Says what became of everything. True if nothing was lost."""
    for cause, count in export.losses.items():
        complain(f"not in the trace: {cause}: {count}")
    complete = export.finished
    for signal, noun in _NOUNS.items():
        if not (outlet := export.outlets.get(signal)):
            continue
        delivery, label = outlet.sender.delivery, outlet.settings.label
        if delivery.unserved and signal != "traces" and "traces" in export.outlets:
            if not export.outlets["traces"].sender.delivery.unserved:  # else the endpoint is wrong
                complain(f"{label} takes no {signal}: set OTEL_{signal.upper()}_EXPORTER=none")
            continue
        complete &= delivery.complete
        for reason in delivery.reasons:
            complain(f"{label}: {reason}")
        line = (
            f"{noun}: {delivery.sent} sent, {delivery.rejected} rejected, {delivery.unsent} unsent"
        )
        extras = {
            "sent before": outlet.earlier,
            "thinned out": export.mapper.thinned * (signal == "traces"),
        }
        complain(line + "".join(f", {count} {what}" for what, count in extras.items() if count))
    if not export.finished:
        again = "send the rest" if export.ledger.path else "send it all again"
        complain(f"export stopped early: `urtrace export TRACE --to otlp` will {again}")
    return complete


def _protocol(text: str) -> str:
    if text not in ("", "http/protobuf", "grpc"):
        raise UrtraceError(f"{text!r} is not an OTLP protocol; use http/protobuf or grpc")
    return text


def _ratio(text: str) -> float:
    if not re.fullmatch(r"[0-9]*\.?[0-9]+(e-[0-9]+)?", text) or float(text) > 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to 1")
    return float(text)


def _count(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text) or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a count of at least 1")
    return int(text)
