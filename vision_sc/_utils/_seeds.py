"""Make a library's global random numbers follow a seed."""

from __future__ import annotations

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager

#: igraph has one generator for the whole process.
_igraph_lock = threading.RLock()


@contextmanager
def seeded_igraph(seed: int) -> Iterator[None]:
    """Seed igraph inside the block, and then give it back Python's own generator."""
    import igraph

    with _igraph_lock:
        igraph.set_random_number_generator(random.Random(seed))
        try:
            yield
        finally:
            igraph.set_random_number_generator(random)
