"""The look-ups that every analysis rests on, against a dict and a loop."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from urtrace.analysis.timeline import Timeline
from urtrace.read.arrays import NONE
from urtrace.read.keys import KeyIndex, first_of, first_positions

KEYS = st.integers(0, 5) | st.integers(0, 2**64 - 1) | st.integers(0, 63).map(lambda n: 1 << n)
EVENTS = st.lists(st.tuples(st.integers(0, 3), st.integers(-20, 20)), max_size=60)


@given(st.lists(KEYS), st.lists(KEYS))
def test_keys_are_found_at_their_first_position(known, others):
    first = {key: at for at, key in reversed(list(enumerate(known)))}
    keys, asked = np.array(known, np.uint64), np.array(known + others, np.uint64)
    assert first_of(keys).tolist() == [first[key] for key in known]
    assert first_positions(keys).tolist() == sorted(first.values())
    assert KeyIndex(keys).find(asked).tolist() == [first.get(k, NONE) for k in known + others]


def test_many_aligned_addresses():
    keys = 0x7F0000000000 + np.arange(300_000, dtype=np.uint64) * np.uint64(1 << 21)
    index = KeyIndex(keys)
    assert (index.find(keys) == np.arange(len(keys))).all()
    assert (index.find(keys + np.uint64(64)) == NONE).all()


@given(EVENTS, EVENTS)
def test_a_timeline_gives_the_latest_event_by_then(events, questions):
    def latest(key, time):
        earlier = [(t, at) for at, (k, t) in enumerate(events) if k == key and t <= time]
        return max(earlier, default=(0, NONE))[1]

    timeline = Timeline(*np.array(events, np.int64).reshape(-1, 2).T.copy())
    found = timeline.latest(*np.array(questions, np.int64).reshape(-1, 2).T.copy())
    assert found.tolist() == [latest(*question) for question in questions]
    needed = {latest(key, time) for key in range(4) for time in range(21)}
    assert timeline.superseded(0).tolist() == [
        at not in needed and time <= 0 for at, (_, time) in enumerate(events)
    ]
