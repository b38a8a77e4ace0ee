"""HTTP: validation, health, metrics and the status page."""
