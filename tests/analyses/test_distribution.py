import tracemalloc

import numpy as np
import pytest

from urtrace.analysis.distribution import Distributions


def test_merged_percentiles_are_within_a_percent_of_numpys():
    random = np.random.default_rng(0)
    labels, durations = random.integers(0, 3, 9000), random.lognormal(9, 3, 9000).astype(np.int64)
    first, second = Distributions(), Distributions()
    first.add(labels[:5000], durations[:5000])
    second.add(2 - labels[5000:], durations[5000:])
    first.merge(second, np.array([2, 1, 0]))
    for label in range(3):
        own = durations[labels == label]
        exact = np.percentile(own, [50, 90, 99], method="inverted_cdf")
        assert first.of(label) == pytest.approx((len(own), own.sum(), *exact, own.max()), rel=0.01)


def test_many_labels_take_little_memory():
    tracemalloc.start()
    Distributions().add(np.arange(20_000), np.full(20_000, 1000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 2000
