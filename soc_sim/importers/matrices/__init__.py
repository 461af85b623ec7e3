"""A graph and its platform as CSV matrices, as papers on HEFT print them."""
