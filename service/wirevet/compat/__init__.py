"""Compatibility between two contracts or schemas: proved, refuted by an example, or unknown."""
