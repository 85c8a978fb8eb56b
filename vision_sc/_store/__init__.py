"""How results lie in an AnnData: every key, every write, and whether a result is current."""
