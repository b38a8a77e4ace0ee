"""Stubs generated from proto/wirevet/v1 by `make stubs`."""
