"""A progress bar on stderr, if that is a terminal."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def progress_bar(title: str, total: int | None) -> Iterator[Callable[[int], None]]:
    if not os.isatty(2):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as progress:
        yield functools.partial(progress.advance, progress.add_task(title, total=total))
