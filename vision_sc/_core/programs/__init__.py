"""Genes that vary over a graph of the cells, and the programs that they form."""
