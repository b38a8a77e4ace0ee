"""Drift: comparing profiles of traffic, and following a source's changes over time."""
