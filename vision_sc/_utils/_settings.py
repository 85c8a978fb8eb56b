"""Package-wide settings, the version and the logger."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from importlib.metadata import version

__version__ = version("vision_sc")

logger = logging.getLogger("vision_sc")
logger.setLevel(logger.level or logging.INFO)
# Users should see which matrix and genes were chosen without setting up logging. Once they have
# set it up, their handlers take over.
_console = logging.StreamHandler()
_console.addFilter(lambda _: not logging.root.handlers)
logger.addHandler(_console)


@dataclass(slots=True)
class Settings:
    """The type of ``vs.settings``. No setting changes a result."""

    #: Gigabytes of working memory for the expression matrix. It sizes the blocks that are read,
    #: and a gene-major copy larger than this goes to a temporary file. `None` is 1 GB for a
    #: matrix on disk, and half of the free memory for one in memory.
    max_memory: float | None = None
    #: Gigabytes for ``obsm["vision_scores"]``. If all scores take more, it holds the strongest 100
    #: signatures, and the others are computed when they are needed. `None` is half of the free
    #: memory, and at most 4 GB for a matrix on disk.
    max_scores_memory: float | None = None
    #: Whether steps that take more than two seconds show a progress bar, in a terminal or
    #: a notebook.
    progress: bool = True


settings = Settings()
