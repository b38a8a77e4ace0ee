"""Running an agent, passing its output through, and vetting it on the way."""
