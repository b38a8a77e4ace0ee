"""Verdicts over whole experiments: joins and statistics that no single stream can give."""
