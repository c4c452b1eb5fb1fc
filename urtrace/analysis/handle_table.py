"""What is known of each handle, as columns."""

import numpy as np

from urtrace.read.arrays import Array

COLUMNS = {
    "id": np.int64,
    "key": np.uint64,
    "address": np.uint64,
    "bytes": np.uint64,
    "birth": np.int64,  # ALWAYS if it was first seen in use
    "death": np.int64,  # NEVER while it is referenced
    "created_by": np.int64,
    "released_by": np.int64,
    "references": np.int64,
    "number": np.int64,  # in its name
    "inner": np.int64,  # the id of the handle that it stands for, and what names that
    "inner_number": np.int64,
    "inner_address": np.uint64,
    "inner_type": np.int32,
    "type": np.int32,
    "process": np.int32,
    "kernel_name": np.int32,
}


class HandleTable:
    def __init__(self, columns: dict[str, Array]) -> None:
        self._columns = columns

    @classmethod
    def of(cls, length: int, **values: Array | int) -> "HandleTable":
        """The columns that are not given are 0."""
        return cls({n: np.full(length, values.get(n, 0), dtype) for n, dtype in COLUMNS.items()})

    @classmethod
    def join(cls, parts: list["HandleTable"]) -> "HandleTable":
        return cls(
            {name: np.concatenate([part[name] for part in parts]) for name in parts[0]._columns}
        )

    @classmethod
    def in_order(cls, parts: list["HandleTable"]) -> "HandleTable":
        """As `join`, by id, with no second copy."""
        ids = np.concatenate([part["id"] for part in parts])
        places = np.empty_like(ids)
        places[np.argsort(ids, kind="stable")] = np.arange(len(ids))
        whole = {name: np.empty(len(ids), COLUMNS[name]) for name in parts[0]._columns}
        for part, at in zip(parts, np.split(places, np.cumsum([*map(len, parts)])), strict=False):
            for name, column in whole.items():
                column[at] = part[name]
        return cls(whole)

    def __len__(self) -> int:
        return len(self._columns["id"])

    def __getitem__(self, name: str) -> Array:
        return self._columns[name]

    def take(self, which: Array) -> "HandleTable":
        return HandleTable({name: column.take(which) for name, column in self._columns.items()})

    def without(self, *names: str) -> "HandleTable":
        return HandleTable({n: column for n, column in self._columns.items() if n not in names})
