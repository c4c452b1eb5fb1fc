"""Every Arrow type that arguments decode to, as text and as JSON."""

import json

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from urtrace.export.scalars import durations
from urtrace.export.values import Json, Outbound, Text
from urtrace.read.values import ADDRESS, CONTENT


def addresses(*values):
    return pa.ExtensionArray.from_storage(ADDRESS, pa.array(values, pa.uint64()))


def rendered(style, array):
    return [text.decode() for text in style.render(array).or_else(style.null).plain().to_pylist()]


MIXED = pa.UnionArray.from_dense(
    pa.array([0, 1, 2, 3, 0], pa.int8()),
    pa.array([0, 0, 0, 0, 1], pa.int32()),
    [pa.array([b"\x00\xff", b""]), pa.array([[1, 2]]), addresses(8), pa.nulls(1)],
    ["value", "cut", "unreadable", "null"],
)
SOURCE = {"content": "source", "hash": "0123456789abcdef" * 2, "size": 9}
CASES = [
    (
        addresses(0, 0x10, 2**64 - 1),
        ["NULL", "0x10", "0xffffffffffffffff"],
        [None, "0x10", "0xffffffffffffffff"],
    ),
    (pa.array([0.5, float("nan"), None]), ["0.5", "nan", "NULL"], [0.5, "nan", None]),
    (pa.array(["A|B", None]).dictionary_encode(), ["A|B", "NULL"], ["A|B", None]),
    (pa.array([[9], [], None, [1, None]])[1:], ["[]", "NULL", "[1, NULL]"], [[], None, [1, None]]),
    (
        pa.array([[("K", True)], None], pa.map_(pa.string(), pa.bool_())),
        ["{K=true}", "NULL"],
        [{"K": True}, None],
    ),
    (pa.array([{}, None], pa.struct([])), ["{}", "NULL"], [{}, None]),
    (pa.array([SOURCE, None], CONTENT), ["<source 01234567, 9 bytes>", "NULL"], [SOURCE, None]),
    (
        MIXED,
        ["<00ff>", "[1, 2]...(cut)", "<unreadable 0x8>", "NULL", "<>"],
        ["00ff", {"cut": [1, 2]}, {"unreadable": "0x8"}, None, ""],
    ),
    (MIXED[4:], ["<>"], [""]),
    (MIXED[:0], [], []),
]


@pytest.mark.parametrize(("array", "text", "parsed"), CASES)
def test_each_type(array, text, parsed):
    assert rendered(Text(), array) == text
    assert list(map(json.loads, rendered(Json(), array))) == parsed


def test_bytes_leave_the_machine_as_a_size_at_any_depth():
    nested = pa.array([[{"value": b"secret"}]])
    assert rendered(Outbound(), nested) == ["[{value=<6 bytes>}]"]
    assert rendered(Outbound(data=True), nested) == [f"[{{value=<{b'secret'.hex()}>}}]"]


RECORD = st.fixed_dictionaries(
    {"text": st.none() | st.text(), "numbers": st.none() | st.lists(st.integers(-5, 2**63 - 1))}
)
TYPE = pa.list_(pa.struct({"text": pa.string(), "numbers": pa.list_(pa.int64())}))


@settings(max_examples=60, deadline=None)
@given(
    st.lists(st.none() | st.lists(st.none() | RECORD, max_size=3), max_size=5),
    st.sampled_from([1, 200]),
)
def test_json_parses_back_and_text_has_no_control_characters(rows, times):
    array = pa.array(rows * times, TYPE)
    assert list(map(json.loads, rendered(Json(), array))) == rows * times
    assert not any(c < " " or "\x7f" <= c <= "\x9f" for c in set("".join(rendered(Text(), array))))


def test_durations():
    times = pa.array([0, 999, 1000, 12_345, 999_999_999, 3600 * 10**9, 2**62]).to_numpy()
    expected = b"0ns 999ns 1.0us 12.3us 999.9ms 3600.0s 4611686018.4s"
    assert durations(times).to_pylist() == expected.split()
