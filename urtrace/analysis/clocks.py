"""Moves a device's times onto the host's clock, with no help from a timer query.

Each command bounds the offset between the clocks: the device stamped it as queued inside its
enqueue call, started it after that call began, and ended it before the host saw it done. The
offset is taken midway between the bounds, changing as slowly as they allow.
"""

from typing import NamedTuple

import numpy as np

from urtrace.read.arrays import Array, firsts

DRIFTS = (0.0, *(1e-6 * 2**step for step in range(15)))  # tried in turn; up to 1.6%
SLACK_NS = 2_000  # of coarse device timers
STEP_NS = 1_000_000  # a larger jump is a counter that wrapped, or a host that slept
KNOT_BITS = 20  # the offset is fitted about once a millisecond
MOST_STRETCHES = 1_000


class Stamps(NamedTuple):
    """Commands of one clock, in order of submission."""

    called: Array  # on the host's clock: when the enqueue call began,
    returned: Array  # when it returned,
    seen: Array  # and when the command was seen to be done
    queued: Array  # on the device's; 0 if the runtime does not say
    start: Array
    end: Array

    def take(self, which: Array | slice) -> "Stamps":
        return Stamps._make(column[which] for column in self)


class _Bounds(NamedTuple):
    times: Array  # on the device's clock
    offsets: Array


def align(stamps: Stamps) -> tuple[Array, Array, Array]:
    """The queued, start and end times on the host's clock. They keep to the bounds even if the
    device's do not."""
    least, most = stamps.called - stamps.start, stamps.seen - stamps.end
    gap = np.maximum(least[1:] - most[:-1], least[:-1] - most[1:])
    span = np.maximum(stamps.seen[1:], stamps.seen[:-1]) - stamps.called[:-1]
    steps = np.flatnonzero(gap > STEP_NS + DRIFTS[-1] * span) + 1
    offsets = np.tile(least + (most - least) // 2, (3, 1))
    if len(steps) < MOST_STRETCHES:
        for first, last in zip([0, *steps], [*steps, len(least)], strict=True):
            offsets[:, first:last] = _fit(stamps.take(slice(first, last)))
    queued, start, end = offsets + np.stack(stamps[3:])
    seen = np.maximum(stamps.seen, stamps.called)
    duration = np.clip(end - start, 0, seen - stamps.called)
    start = np.clip(start, stamps.called, seen - duration)
    queued = np.clip(queued, stamps.called, np.minimum(stamps.returned, start))
    return np.where(stamps.queued == 0, stamps.called, queued), start, start + duration


def _fit(stamps: Stamps) -> list[Array]:
    """The offset at each command's three times."""
    origin, base = stamps.start[0], np.subtract(stamps.called[0], stamps.start[0])
    known = stamps if stamps.queued.all() else stamps.take(np.flatnonzero(stamps.queued))

    def bounds(device: Array, host: Array, tightest: np.ufunc) -> _Bounds:
        knots = (device - origin) >> KNOT_BITS
        runs = np.flatnonzero(firsts(knots))
        offsets = tightest.reduceat(host - device - base, runs) if len(runs) else runs
        return _Bounds((knots[runs] + 0.5) * 2**KNOT_BITS, offsets.astype(float))

    lower = [bounds(stamps.start, stamps.called, np.maximum)]
    upper = [bounds(stamps.end, stamps.seen, np.minimum)]
    after_call = bounds(known.queued, known.called, np.maximum)
    before_return = bounds(known.queued, np.minimum(known.returned, known.seen), np.minimum)
    # NVIDIA's driver stamps a command that it had to hold back only when it lets it go.
    for low, high in (([after_call], [before_return]), ([after_call], []), ([], [])):
        fitted, fits = _between(lower + low, upper + high)
        if fits:
            break
    if fitted.offsets.min() == fitted.offsets.max():
        return [np.array([base + np.rint(fitted.offsets[0]).astype(np.int64)])] * 3
    return [base + np.rint(np.interp(t - origin, *fitted)).astype(np.int64) for t in stamps[3:]]


def _between(lower: list[_Bounds], upper: list[_Bounds]) -> tuple[_Bounds, bool]:
    """The middle of the offsets that the least possible drift allows, and whether any did."""
    times = np.unique(np.concatenate([bounds.times for bounds in lower + upper]))
    floor, ceiling = np.full((2, len(times)), -np.inf)
    for side, every, sign in ((floor, lower, 1), (ceiling, upper, -1)):
        for bounds in every:
            np.maximum.at(side, np.searchsorted(times, bounds.times), sign * bounds.offsets)
    for drift in DRIFTS:
        low, high = _envelope(floor, drift * times), -_envelope(ceiling, drift * times)
        if fits := bool((low - high).max() <= SLACK_NS):
            break
    return _Bounds(times, (low + high) / 2), fits


def _envelope(floor: Array, slope: Array) -> Array:
    """The lowest curve above the floor that is nowhere steeper than the slope."""
    after = np.maximum.accumulate(floor + slope) - slope
    before = np.maximum.accumulate((floor - slope)[::-1])[::-1] + slope
    highest: Array = np.maximum(after, before)
    return highest
