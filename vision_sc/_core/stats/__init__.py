"""Statistics and their null distributions."""
