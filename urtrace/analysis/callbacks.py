"""Ties each call of a callback to the call that registered it."""

import functools

import numpy as np

from urtrace.analysis.timeline import Timeline
from urtrace.read.arrays import NONE, Array, lookup, mix
from urtrace.read.cursor import slots
from urtrace.read.frame import Frame
from urtrace.read.signatures import Signature
from urtrace.spec import model


class Registrations:
    def __init__(self) -> None:
        self._columns = [np.empty(0, np.uint64), np.empty(0, np.int64), np.empty(0, np.int64)]
        self._takes_callback = functools.cache(_takes_callback)

    def advance(self, frame: Frame) -> Array | None:
        """For each row, the id of the call that registered it. None if there are no callbacks."""
        groups = frame.groups(self._takes_callback)
        if not groups:
            return None
        new = [
            (key, frame.start[rows[used]], frame.id[rows[used]])
            for signature, rows in groups
            if signature.function.role == "call"
            for used, keys in _keys(frame, signature, rows)
            for key in keys
        ]
        keys, times, ids = map(np.concatenate, zip(self._columns, *new, strict=True))
        timeline = Timeline(keys, times)
        registered_by = np.full(len(frame), NONE)
        for signature, rows in groups:
            if signature.function.role == "callback":
                used, loosest_first = _keys(frame, signature, rows)[0]
                for key in loosest_first:
                    found = timeline.latest(key, frame.start[rows[used]])
                    registered_by[rows[used][found >= 0]] = lookup(ids, found[found >= 0])
        kept = ~timeline.superseded(frame.horizon)
        self._columns = [keys[kept], times[kept], ids[kept]]
        return registered_by


def _takes_callback(signature: Signature) -> bool:
    function = signature.function
    shapes = (p.shape for p in function.parameters if p.direction == "in")
    return function.role == "callback" or any(isinstance(s, model.Callback) for s in shapes)


def _keys(frame: Frame, signature: Signature, rows: Array) -> list[tuple[Array, list[Array]]]:
    """For each callback passed or run, in which rows, and keys from the loosest to the closest:
    its address, then with the user data, then with each handle too."""
    callbacks: list[Array] = []
    data, handles = [], []
    for parameter, output, _, cursor in slots(frame, signature, rows):
        if output:
            break
        shape = parameter.shape
        is_own_address = signature.function.role == "callback" and not callbacks
        if is_own_address or isinstance(shape, model.Callback):
            callbacks.append(cursor.integers(shape))
        elif isinstance(shape, model.Address):
            data = [cursor.integers(shape)]  # user data is the last such parameter
        elif isinstance(shape, model.Handle):
            handles.append(cursor.integers(shape))
    found = []
    for addresses in callbacks:
        used = np.flatnonzero(addresses)
        plain = mix(frame.process[rows], addresses)
        with_data = mix(plain, *data)
        keys = [plain, with_data, *(mix(with_data, handle) for handle in handles)]
        found.append((used, [key[used] for key in keys]))
    return found
