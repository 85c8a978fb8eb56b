"""Read, judge and summarise an expression matrix."""
