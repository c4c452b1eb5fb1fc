"""Reads the next batch on another core while one is analysed."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from urtrace.analysis.batch import Batch


def read_ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    batch = next(batches)
    with ThreadPoolExecutor(1) as pool:
        while not batch.last:
            coming = pool.submit(batches.__next__)
            yield batch
            batch = coming.result()
    yield batch
