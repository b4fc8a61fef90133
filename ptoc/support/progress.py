"""Progress bars for the commands."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[int, int], None]
"""Told how many units are done, and of how many. The library takes one, and never prints."""


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """Draws on stderr if that is a terminal, and is silent otherwise."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return

    from tqdm import tqdm

    with tqdm(desc=label, leave=False, delay=0.2, miniters=0) as bar:

        def advance(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield advance
