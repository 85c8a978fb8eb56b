"""The values that pass between layers: signatures, libraries and trajectories."""
