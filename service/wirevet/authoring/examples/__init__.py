"""A contract's examples: reading them, running them, and measuring what they cover."""
