"""A call's arguments as span attributes."""

from collections.abc import Iterator

from urtrace.analysis.batch import Group
from urtrace.export import calls
from urtrace.export.otlp.model import Attribute
from urtrace.export.typed import by_type
from urtrace.export.values import Text


def of_arguments(group: Group, style: Text) -> Iterator[Attribute]:
    for name, column in zip(*calls.arguments(group, calls.INPUT, calls.OUTPUT), strict=True):
        if column.null_count < len(column):
            yield from ((f"urtrace.arg.{name}", part) for part in by_type(column, style))
    if (kernels := calls.kernel_names(group)) is not None:
        yield "urtrace.kernel.name", kernels
