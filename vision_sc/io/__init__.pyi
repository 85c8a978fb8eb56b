from ._cellxgene._write import write_cellxgene as write_cellxgene
from ._gmt import write_gmt as write_gmt
from ._selections import read_selections as read_selections
from ._signatures._markers import (
    signatures_from_rank_genes_groups as signatures_from_rank_genes_groups,
)
from ._signatures._read import Signature as Signature
from ._signatures._read import read_signatures as read_signatures
from ._trajectories._read import Trajectory as Trajectory
from ._trajectories._read import read_trajectory as read_trajectory
