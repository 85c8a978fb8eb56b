"""Write files for cellxgene."""
