"""A contract's examples: reading them, running them, and finding what none reaches."""
