"""Migrations between a contract's versions, and reading a field in any of them."""
