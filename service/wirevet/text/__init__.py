"""Showing a producer's values to people: short, printable, and free of secrets."""
