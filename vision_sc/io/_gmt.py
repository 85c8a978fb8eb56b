"""Write signatures as GMT."""

from __future__ import annotations

import gzip
import re
from os import PathLike

from .._utils._errors import InputError
from .._utils._files import whole
from ._signatures._pairs import half_of
from ._signatures._read import SignatureSource, read_signatures


def write_gmt(signatures: SignatureSource, path: str | PathLike[str]) -> None:
    """Write signatures to a GMT file, from which :func:`read_signatures` gets them back.

    A gene with a weight is written ``GENE,2.5``, as Enrichr and R VISION do.
    A signed ``X`` becomes the two lines ``X_UP`` and ``X_DN``, as in MSigDB. If the library
    has such a name already, it stays one line whose down genes are written ``GENE,-1``.

    Parameters
    ----------
    signatures
        Anything that :func:`read_signatures` takes.
    path
        The file to write or replace. It is gzipped if its name ends in ``.gz``.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import vision_sc as vs
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "mine.gmt")
    ...     vs.io.write_gmt({"EFFECTOR": {"GZMB": 1, "CCR7": -1}}, path)
    ...     path.read_text()
    'EFFECTOR_UP\\tna\\tGZMB\\nEFFECTOR_DN\\tna\\tCCR7\\n'
    """
    library = read_signatures(signatures)
    stems = {half[0] for name in library if (half := half_of(name))}
    lines = []
    for name, signature in library.items():
        up, down = signature.up, signature.down
        if re.search(r"^#|[\t\r\n]", name) or re.search(
            r"[\t\r\n,;]|[+-]\0", "\0".join((*up, *down, ""))
        ):
            raise InputError(
                f"GMT cannot hold {name!r}: no name may start with '#' or hold a tab or a line "
                "break, and no gene may hold those, a comma or a semicolon, or end in + or -. "
                "Rename it."
            )
        description = " ".join(signature.description.split()) or "na"
        apart = bool(down) and name not in stems
        values = signature.coefficients()
        cells = [_cell(gene, abs(values[gene]) if apart else values[gene]) for gene in up + down]
        if apart:
            lines.append((f"{name}_UP", description, *cells[: len(up)]))
            lines.append((f"{name}_DN", description, *cells[len(up) :]))
        else:
            lines.append((name, description, *cells))
    data = "".join("\t".join(line) + "\n" for line in lines).encode()
    with whole(path) as scratch:
        scratch.write_bytes(gzip.compress(data) if scratch.suffix.lower() == ".gz" else data)


def _cell(gene: str, value: float) -> str:
    return gene if value == 1 else f"{gene},{-1 if value == -1 else value}"
