"""Whether a change to a contract or a schema breaks anyone: proved, refuted, or unknown."""
