import pytest

from urtrace import UrtraceError
from urtrace.times import nanoseconds


@pytest.mark.parametrize(
    ("text", "unit", "expected"),
    [
        ("7ns", "", 7),
        (" .5 µs", "", 500),
        ("20us", "s", 20_000),
        ("1.5", "s", 1_500_000_000),
        ("123456789.123456789s", "", 123456789123456789),
        ("9" * 18 + "s", "", 1 << 60),
    ],
)
def test_a_time_is_exact(text, unit, expected):
    assert nanoseconds(text, unit) == expected


@pytest.mark.parametrize("text", ["", "5", "-1s", "1e3ms", "1,5s", "2m", "٣s", "nan s"])
def test_anything_else_is_refused(text):
    with pytest.raises(UrtraceError, match="is not a time"):
        nanoseconds(text)
