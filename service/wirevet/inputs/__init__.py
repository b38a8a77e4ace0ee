"""Bytes to messages: compression, encoding, and a module or folder for each format."""
