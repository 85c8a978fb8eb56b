from ._demo import demo as demo
from ._demo import immune_programs as immune_programs
from ._download import enrichr as enrichr
from ._download import kang2018 as kang2018
from ._download import msigdb as msigdb
from ._orthologs import orthologs as orthologs
from ._simulate import simulate as simulate
