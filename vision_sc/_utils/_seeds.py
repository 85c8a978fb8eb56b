"""Make a library's global random numbers follow a seed."""

from __future__ import annotations

import random
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def seeded_igraph(seed: int) -> Iterator[None]:
    """Seed igraph inside the block, and then give it back Python's own generator."""
    import igraph

    igraph.set_random_number_generator(random.Random(seed))
    try:
        yield
    finally:
        igraph.set_random_number_generator(random)
