"""Relate programs to signatures by the genes that they share."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._utils._jit import kernel
from ..stats.basic import fdr

#: A program drives a signature only if they share two genes, and this many standard deviations
#: more weight than chance would give.
_DRIVER_Z = 3.0


class Enrichment(NamedTuple):
    """One entry for each program and each signature's up or down genes that share a gene."""

    program: NDArray[np.intp]
    signature: NDArray[np.intp]
    sign: NDArray[np.intp]
    overlap: NDArray[np.int64]
    fold: NDArray[np.float64]
    pval: NDArray[np.float64]
    fdr: NDArray[np.float64]


def enrichment(programs: sparse.csr_matrix, signatures: sparse.csr_matrix) -> Enrichment:
    """Test the overlaps, by the hypergeometric distribution. Both are sets × the tested genes.

    The FDR is that among one program's tests, those without overlap included. The entries come
    program by program, from the lowest p-value.
    """
    halves = sparse.vstack([signatures > 0, signatures < 0], "csr", np.int64)
    members, n_genes = (programs != 0).astype(np.int64), programs.shape[1]
    sizes, n_members = np.diff(halves.indptr), np.diff(members.indptr)
    shared = (members @ halves.T).tocoo()
    program, half, overlap = shared.row.astype(np.intp), shared.col.astype(np.intp), shared.data
    log_p = _log_tail(overlap, n_members[program], sizes[half], n_genes)
    pvalues = np.tile(np.where(sizes > 0, 1.0, np.nan), (len(n_members), 1))
    pvalues[program, half] = np.exp(log_p)
    fold = overlap * n_genes / (n_members[program] * sizes[half].astype(np.float64))
    down, signature = np.divmod(half, signatures.shape[0])
    columns = program, signature, 1 - 2 * down, overlap, fold, np.exp(log_p)
    order = np.lexsort((half, log_p, program))
    return Enrichment(*(column[order] for column in (*columns, fdr(pvalues)[program, half])))


def drivers(
    programs: sparse.csr_matrix, signatures: sparse.csr_matrix
) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Return the program that drives each signature or -1, and whether the two are opposed.

    A gene's weight in a program tells how much of the program's pattern it carries. The driver is
    the program whose genes carry most pattern into the signature's score, beyond random genes.
    """
    n_programs, n_genes = programs.shape
    if not n_programs:
        return np.full(signatures.shape[0], -1), np.zeros(signatures.shape[0], bool)

    def sums(matrix: sparse.csr_matrix) -> NDArray[np.float64]:
        return np.ravel(matrix.sum(axis=1, dtype=np.float64))

    excess = (signatures @ programs.T).toarray() - np.outer(
        sums(signatures), sums(programs) / n_genes
    )
    variance = np.outer(sums(signatures.power(2)), sums(programs.power(2)) / n_genes)
    overlap = ((signatures != 0).astype(np.int64) @ (programs != 0).astype(np.int64).T).toarray()
    excess *= (excess**2 > _DRIVER_Z**2 * variance) & (overlap >= 2)
    best = np.abs(excess).argmax(axis=1)
    carried = excess[np.arange(len(best)), best]
    return np.where(carried != 0, best, -1), carried < 0


@kernel
def _log_tail(
    overlap: NDArray[np.int64], a: NDArray[np.integer], b: NDArray[np.integer], n: int
) -> NDArray[np.float64]:
    """Return log P(sets of `a` and `b` random genes of `n` share `overlap` or more).

    SciPy's takes too long for a large library, and has no order among p-values that round to 0.
    """
    log_factorial = np.array([math.lgamma(i + 1.0) for i in range(n + 1)])
    out = np.empty(len(overlap))
    for i in range(len(out)):
        k, x, y = overlap[i], np.int64(a[i]), np.int64(b[i])
        first = log_factorial[x] + log_factorial[n - x] + log_factorial[y] + log_factorial[n - y]
        first -= log_factorial[n] + log_factorial[k] + log_factorial[x - k] + log_factorial[y - k]
        first -= log_factorial[n - x - y + k]
        term, total = 1.0, 1.0
        while k < min(x, y) and term > 1e-17 * total and total < 1e200:
            term *= (x - k) * (y - k) / ((k + 1.0) * (n - x - y + k + 1.0))
            total += term
            k += 1
        out[i] = min(first + math.log(total), 0.0) if total < 1e200 else 0.0
    return out
