"""The keys of obs, obsm, obsp and uns that this package writes."""

from collections.abc import Mapping
from typing import Any

from .._utils import _names

UNS = "vision"
PREFIX = "vision_"
SCORES = "vision_scores"
PROGRAM_SCORES = "vision_programs"
COHERENCE = "vision_coherence"
LATENT = "X_vision_pca"
DIFFUSION = "X_vision_diffusion"
NEIGHBORS = "vision_neighbors"
TRAJECTORY = "vision_trajectory"
TREE = "vision_tree"
CLUSTERS = "vision_leiden"
CLADES = "vision_clade"
POOL = "vision_pool"
POOL_SIZE = "vision_pool_size"
POOL_UNMIXED = "vision_pool_unmixed"


def copy_of(kind: str) -> str:
    """Return the obsm key of our copy of the proteins, or of scores made elsewhere."""
    return PREFIX + kind


def column_name(name: str) -> str:
    """Return the obs column that stands for a user's name."""
    return PREFIX + _names.storable(name)


def plasticity_column(groupby: str, tree: str) -> str:
    """Return the obs column of a grouping's plasticity on a tree."""
    return column_name(f"plasticity_{groupby}" + ("" if tree == TREE else f"_{tree}"))


def registered_graphs(uns: Mapping[str, Any]) -> dict[str, str]:
    """Map each neighbors_key, ours or another tool's, to the obsp key of its weights."""
    entries = {key: value for key, value in uns.items() if isinstance(value, Mapping)}
    found = {
        k: str(v["connectivities_key"]) for k, v in entries.items() if "connectivities_key" in v
    }
    return ({"neighbors": "connectivities"} if "neighbors" in entries else {}) | found
