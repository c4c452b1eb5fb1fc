"""A column of arguments as numbers, booleans and strings, for formats that have those types."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from urtrace.export import scalars
from urtrace.export.columns import Coded, coded, coded_if_repeating, scatter
from urtrace.export.values import Text, members

_LARGEST = pa.scalar(2**63 - 1, pa.uint64())


def by_type(array: pa.Array, style: Text) -> Iterator[Coded]:
    """Numbers, booleans and strings keep their type. Anything else is written as in the log."""
    kind = array.type
    if pa.types.is_union(kind):
        for name, rows, values in members(array):
            marked = name in ("cut", "unreadable")
            for part in [style.member(name, values)] if marked else by_type(values, style):
                yield scatter([(rows, part)], len(array), part.values.type)
    elif pa.types.is_uint64(kind):
        # OTLP's and Perfetto's integers are signed, and SIZE_MAX is a common argument.
        column = coded(array)
        fits = pc.less_equal(column.values, _LARGEST)
        if not fits.false_count:
            yield column
        else:
            yield column.map(lambda values: pc.if_else(fits, values, None))
            yield column.map(lambda values: pc.if_else(fits, None, scalars.decimal(values)))
    elif pa.types.is_primitive(kind) or pa.types.is_string(kind):
        yield coded_if_repeating(array)
    else:
        yield style.render(array)
