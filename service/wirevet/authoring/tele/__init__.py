"""Turning a catalogue of TELE records, which are Markdown pages, into a contract."""
