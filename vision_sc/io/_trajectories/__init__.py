"""Read trajectories and lineage trees."""
