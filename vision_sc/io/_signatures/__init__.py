"""Read signatures from files, tables and mappings."""
