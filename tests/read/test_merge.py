"""Values that only some rows have, spread over all the rows."""

import numpy as np
import pyarrow as pa
import pytest

from urtrace.read.merge import Part, merge


@pytest.mark.parametrize(
    "values",
    [
        pa.array([1, 2, 3]),
        pa.array(["a", "b", "a"]).dictionary_encode(),
        pa.array(["a", None, "b"]).dictionary_encode(),
        pa.array([[1], [], [2, 3]]),
        pa.array([[0], [1], [], [2, 3]])[1:],
        pa.array([[1], None, [2, 3]]),
        pa.array([[("k", 1)], [], [("l", 2)]], pa.map_(pa.string(), pa.int64())),
    ],
    ids=lambda values: str(values.type),
)
def test_other_rows_are_null_and_the_type_stays(values):
    merged = merge([Part(np.array([1, 2, 4]), values)], 6)
    merged.validate(full=True)
    first, second, third = values.to_pylist()
    assert merged.to_pylist() == [None, first, second, None, third, None]
    assert merged.type == values.type
