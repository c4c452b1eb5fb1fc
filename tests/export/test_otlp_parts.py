"""A later export cuts a process's spans into the same traces as the live one did."""

from types import SimpleNamespace

import numpy as np

from urtrace.export.otlp.parts import Parts


def dealt(trace, running, *batches):
    parts = Parts(10)
    parts.learn(SimpleNamespace(path=trace, processes=[SimpleNamespace(running=running)]), [7])
    found, roots = {}, []
    for starts in map(np.array, batches):
        ones = np.ones(len(starts), int)
        part = parts.deal(ones * 0, starts, ones, ones > 0)
        parts.cover(ones * 0, part, starts, starts)
        found |= zip(starts.tolist(), part.tolist(), strict=True)
        roots += parts.take_full(())
    roots += parts.take_rest()
    assert len(set(roots)) == len(roots)
    return found


def test_a_call_that_shows_late_moves_no_other(tmp_path):
    live = dealt(tmp_path, True, np.delete(np.arange(41), 15), [15, *range(41, 75)])
    assert live == dealt(tmp_path, False, range(75))
    assert live[15] == 1


def test_dropped_calls_move_no_other_and_the_count_goes_on(tmp_path):
    dealt(tmp_path, True, range(45))
    assert dealt(tmp_path, False, range(23, 80)) == {start: start // 10 for start in range(23, 80)}


def test_a_finished_trace_is_left_as_it_is(tmp_path):
    assert dealt(tmp_path, False, range(45))[44] == 4
    assert not list(tmp_path.iterdir())
