"""What is not in a trace, by cause."""

import os
from collections import Counter

from urtrace.read.stream import Stream

UNSTORED = "contents not stored"
UNTIMED = "commands that could not be timed"
NO_SITES = ("call sites not stored", "processes without Python sites: unknown Python version")
COUNTERS = (
    "calls made while paused",
    "calls dropped: disk full",
    "calls dropped: size limit",
    "calls dropped: write error",
    "returns not written",
    "functions not hooked",
    UNSTORED,
    "libraries not traced: XPTI did not load",
    UNTIMED,
    *NO_SITES,
    "processes that recorded elsewhere: their root or mounts changed",
)
OTHER = "other losses"
OVERWRITTEN = "calls overwritten by the flight recorder"
MISSING = "calls missing from the trace's files"
DAMAGED = "calls damaged"
UNDESCRIBED = "calls whose process file or spec is lost"
TOO_LATE = "layers not traced: loaded before urtrace.record()"
BAD_FILES = "files unreadable"
SHIFT_IDS = {DAMAGED, UNDESCRIBED, MISSING, OVERWRITTEN}  # chunks' headers may miscount by these


def count_losses(stream: Stream) -> dict[str, int]:
    """Damage is found by reading, so it is complete only at the end of the stream."""
    source = stream.source
    losses: Counter[str] = Counter()
    for counters in [source.spare, *(process.counters for process in source.processes)]:
        for number, count in enumerate(counters if any(counters) else ()):
            losses[COUNTERS[number] if number < len(COUNTERS) else OTHER] += count
    missing = Counter(source.missing)
    for key, count in stream.damaged.items():
        if os.path.exists(source.chunks[key].path):
            losses[DAMAGED] += count
        else:  # removed since the trace was opened
            missing[source.chunks[key].process] += count
    for process in source.processes:
        if count := missing[process.name]:
            losses[OVERWRITTEN if process.options.get("URTRACE_LAST") else MISSING] += count
    losses[TOO_LATE] = sum(len(process.notes.get("late", ())) for process in source.processes)
    losses[UNDESCRIBED] = stream.undescribed
    # That counter includes the commands that are in flight.
    untimed = COUNTERS.index(UNTIMED)
    losses[UNTIMED] -= sum(p.counters[untimed] for p in source.processes if p.running)
    losses[BAD_FILES] = len(source.bad_files)
    return {cause: min(count, 2**63 - 1) for cause, count in losses.items() if count}
