"""Client for the wirevet service."""
