"""Names of handles and records as dicts, against plain Python."""

import numpy as np
import pyarrow as pa
import pytest

from urtrace.analysis.mentions import HandleTypes
from urtrace.analysis.objects import handle_names
from urtrace.analysis.pandas_values import to_python
from urtrace.read.signatures import Signature
from urtrace.spec import catalog


@pytest.mark.parametrize("numbers", [[], [1, 999, 1000, 1001, 1999, 2000, 10_007, 2**40]])
def test_a_handle_is_named_by_its_kind_and_number(numbers):
    spec, types = catalog.releases("opencl")[-1].spec, HandleTypes()
    signature = Signature("opencl", spec.functions[0], spec)
    kinds = {"event": "cl_event", "queue": "cl_command_queue"}
    own = np.repeat([types.number(signature, name) for name in kinds.values()], len(numbers))
    names = handle_names(types, own, np.array(numbers * 2, np.int64))
    assert names.to_pylist() == [f"{kind}#{number}" for kind in kinds for number in numbers]


@pytest.mark.parametrize("count", [0, 1, 15, 5000])
def test_records_become_dicts_that_share_nothing(count):
    rows = range(count)
    fields = {
        "same": pa.array([2**64 - 1] * count, pa.uint64()),
        "small": pa.array([(-128, 127)[n % 2] for n in rows], pa.int8()),
        "counter": pa.array(rows, pa.int64()),
        "name": pa.array(["ab"[n % 3 % 2] for n in rows], pa.string()).dictionary_encode(),
        "far": pa.array([(-(2**63), 2**63 - 1)[n % 2] for n in rows], pa.int64()),
        "some": pa.array([n % 3 or None for n in rows], pa.int64()),
        "none": pa.nulls(count),
        "list": pa.array([[1]] * count, pa.list_(pa.int64())),
    }
    records = pa.StructArray.from_arrays(list(fields.values()), list(fields))
    dicts = to_python(records)
    assert [list(record.items()) for record in dicts] == [
        list(record.items()) for record in records.to_pylist()
    ]
    assert len({id(record) for record in dicts}) == len({id(r["list"]) for r in dicts}) == count
