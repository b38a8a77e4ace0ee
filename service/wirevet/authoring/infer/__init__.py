"""Inferring a starter contract from traffic."""
