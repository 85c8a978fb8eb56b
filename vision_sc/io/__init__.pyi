from ._cellxgene import write_cellxgene as write_cellxgene
from ._gmt import write_gmt as write_gmt
from ._markers import signatures_from_rank_genes_groups as signatures_from_rank_genes_groups
from ._milestones import Trajectory as Trajectory
from ._selections import read_selections as read_selections
from ._signature import Signature as Signature
from ._signatures import read_signatures as read_signatures
from ._trajectory import read_trajectory as read_trajectory
