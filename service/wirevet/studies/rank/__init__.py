"""Which group of a table is best, and whether the data can tell it from the others."""
