"""Makes the next item on another core while one is used."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")


def read_ahead(items: Iterable[Item]) -> Iterator[Item]:
    rest = iter(items)
    with ThreadPoolExecutor(1) as pool:
        made = list(islice(rest, 1))
        while made:
            coming = pool.submit(list, islice(rest, 1))
            yield made.pop()
            made = coming.result()
