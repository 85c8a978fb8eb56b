"""Read an AnnData. Nothing here writes to it."""
