"""The alignment against simulated devices, whose true times are known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from urtrace.analysis.clocks import Stamps, align

EPOCH = 1_800_000_000 * 10**9


def simulate(device_clock, count=20_000):
    """Ten seconds of launches, each waited for. Gives the stamps, and the true start and end."""
    random = np.random.default_rng(1)
    called = np.arange(count) * 500_000
    queued = called + random.integers(200, 3_000, count)
    returned = queued + random.integers(200, 3_000, count)
    start = queued + random.integers(4_000, 100_000, count)
    end = start + random.integers(1_000, 200_000, count)
    seen = end + random.integers(4_000, 100_000, count)
    on_device = (np.rint(device_clock(t)).astype(np.int64) + 10**12 for t in (queued, start, end))
    return Stamps(called + EPOCH, returned + EPOCH, seen + EPOCH, *on_device), start, end


def errors(stamps, start, end):
    _, aligned_start, aligned_end = align(stamps)
    return np.abs(np.append(aligned_start - EPOCH - start, aligned_end - EPOCH - end))


def test_a_steady_clock_keeps_every_duration():
    stamps, start, end = simulate(lambda t: t)
    _, aligned_start, aligned_end = align(stamps)
    assert np.array_equal(aligned_end - aligned_start, end - start)
    assert errors(stamps, start, end).max() < 100


@pytest.mark.parametrize(
    "clock",
    [
        lambda t: t * (1 + 20e-6),
        lambda t: t * (1 - 500e-6),
        lambda t: t + 200_000 * np.sin(t / 1e9),
    ],
)
def test_drift_is_followed(clock):
    assert errors(*simulate(clock)).max() < 3_000


def test_a_runtime_that_gives_no_queued_time():
    stamps, start, end = simulate(lambda t: t * (1 + 50e-6))
    stamps = stamps._replace(queued=stamps.queued * 0)
    assert errors(stamps, start, end).max() < 10_000
    assert np.array_equal(align(stamps)[0], stamps.called)


def test_a_runtime_that_stamps_some_commands_late():
    stamps, start, end = simulate(lambda t: t)
    stamps.queued[::7] = stamps.start[::7]
    assert errors(stamps, start, end).max() < 5_000


def test_a_counter_that_wraps():
    assert errors(*simulate(lambda t: t % (3 * 10**9))).max() < 1_000


@settings(max_examples=60)
@given(st.lists(st.tuples(*[st.integers(0, 10**10)] * 3, *[st.integers(-(2**63), 2**63 - 1)] * 3)))
def test_any_device_times_end_up_inside_the_hosts_bounds(commands):
    gap, call, wait, *device = np.array([(0, 0, 0, 1, 2, 3), *commands]).T
    called = EPOCH + np.cumsum(gap)
    queued, start, end = align(Stamps(called, called + call, called + wait, *device))
    assert ((called <= queued) & (queued <= called + call) & (queued <= start)).all()
    assert ((start <= end) & (end <= called + wait)).all()
