"""Turn data into numbered chunks of text, which the page fetches as it needs them."""

from __future__ import annotations

import base64
import json
import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._utils import _parallel

Json = dict[str, Any]


def raw(data: bytes) -> bytes:
    """Return the text of a chunk that would not shrink."""
    return b"r" + base64.b64encode(data)


def deflated(data: bytes, strategy: int = zlib.Z_DEFAULT_STRATEGY) -> bytes:
    """Return the text of a compressed chunk."""
    packer = zlib.compressobj(3, strategy=strategy)
    return b"z" + base64.b64encode(packer.compress(data) + packer.flush())


def to_json(value: object) -> bytes:
    """Return JSON that is safe inside a script element."""
    return (
        json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c").encode()
    )


def plain(values: Any) -> list[Any]:
    """Return an array's values for JSON: six digits of each number, and `None` for NaN."""
    return [
        (float(f"{v:.6g}") if math.isfinite(v) else None)
        if isinstance(v, float | np.floating)
        else v
        for v in values.tolist()
    ]


def frame(table: pd.DataFrame) -> Json:
    """Return a table for JSON, column by column."""
    return {str(name): plain(values) for name, values in table.items()}


@dataclass
class Chunks:
    """Numbers chunks, and hands them to `store`."""

    store: Callable[[int, bytes], object]
    count: int = 0
    size: int = 0

    def add(self, text: bytes) -> int:
        """Store a chunk, and return its number."""
        self.store(self.count, text)
        self.count += 1
        self.size += len(text)
        return self.count - 1

    def add_json(self, value: object) -> int:
        return self.add(deflated(to_json(value)))

    def add_run(
        self, encode: Callable[[slice], bytes], spans: Sequence[slice], limit: float = math.inf
    ) -> Json:
        """Store a chunk for the first span of some items, and for more while they fit `limit`."""
        first, bounds = self.count, [0]
        for span, text in zip(spans, _parallel.run(encode, spans, "Writing"), strict=True):
            if span.start and self.size + len(text) > limit:
                break
            self.add(text)
            bounds.append(span.stop)
        return {"first": first, "bounds": bounds}
