"""Bytes and a time in, verdicts and summaries out. No I/O, and no clock."""
