"""The expression language of contracts."""
