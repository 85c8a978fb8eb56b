"""Small matrices and graphs for the tests of genes and programs."""

import numpy as np
import pytest
from scipy import sparse

from vision_sc._core.expression import sources
from vision_sc._core.expression.blocks import Blocks
from vision_sc._core.expression.survey import survey
from vision_sc._core.graph import neighbors, weights
from vision_sc._core.programs.genes import GeneTests
from vision_sc._core.programs.residuals import Residuals, graph_for
from vision_sc._utils import _parallel


@pytest.fixture(scope="session")
def knn():
    """A function that gives the paper's graph of some points."""

    def build(points, k):
        graph = neighbors.as_graph(*neighbors.nearest(points, k, np.random.default_rng(0)))
        weights.gaussian_weights(graph.indptr, graph.data)
        return graph

    return build


@pytest.fixture(scope="session")
def tested():
    """A function that tests every gene of a dense matrix, and gives the residuals and the tests."""

    def run(values, graph, strata=None, *, cells=None, block=500, n_pools=None):
        matrix, (n_cells, n_genes) = sparse.csr_matrix(values, dtype=np.float32), values.shape
        blocks = Blocks(lambda s: sources.read(matrix, s), _parallel.spans(n_cells, block), n_genes)
        cells = np.ones(n_cells, bool) if cells is None else cells
        detected = survey(blocks).cells_per_gene
        pooled = graph_for(blocks.n_genes, lambda: detected, graph, cells, strata, n_pools=n_pools)
        residuals = Residuals.use(lambda found: found, blocks, pooled)
        return residuals, GeneTests.of(residuals, np.ones(n_genes, bool))

    return run


@pytest.fixture(scope="session")
def droplets():
    """A function that draws log-normalised counts with given rates, at depths that vary."""

    def draw(rates, rng, depth=None):
        depth = rng.lognormal(0, 0.4, len(rates)) if depth is None else depth
        return np.log1p(rng.poisson(rates * depth[:, None]) / depth[:, None])

    return draw
