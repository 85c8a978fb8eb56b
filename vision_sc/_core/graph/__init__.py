"""Build graphs of cells, and sum over their edges."""
