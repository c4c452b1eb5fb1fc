"""How much of a trace's objects a pass follows. Less is faster."""

from collections.abc import Collection
from typing import NamedTuple

from urtrace.analysis.roles import Role, creates


class Tracking(NamedTuple):
    kinds: Collection[str] | None = None  # or all. With some, no handle is translated.
    # Kinds that are looked for only in calls that create, release or enqueue. One that is first
    # seen in use may then get another number.
    where_it_counts: Collection[str] = ()
    # Whether memory is followed even at a layer that only the layer above has called so far.
    beneath: bool = True
    translations: bool = True
    # The functions whose arguments will be asked for, or all. Where another only uses a handle,
    # the first use in a frame is enough to name it.
    functions: Role | None = None

    @property
    def translates(self) -> bool:
        return self.translations and self.kinds is None

    @property
    def remembered_dead(self) -> int:
        """How many events and allocations a use after their release can still be traced to."""
        return 1 << 10 if self.where_it_counts else 1 << 15


EVERYTHING = Tracking()
UNTRANSLATED = Tracking(translations=False)
LIFETIMES = Tracking(translations=False, functions=lambda _: False)
DEVICE_WORK = Tracking(
    translations=False, functions=lambda s: bool(s.function.enqueues or creates(s))
)
