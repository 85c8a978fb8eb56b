"""Score gene sets in cells."""
