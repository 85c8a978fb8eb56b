"""Read text files and spreadsheets as rows."""
