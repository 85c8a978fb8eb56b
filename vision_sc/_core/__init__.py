"""Arrays in, arrays out. Nothing here imports anndata."""
