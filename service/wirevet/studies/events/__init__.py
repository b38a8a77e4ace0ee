"""Event rates and warning thresholds, from the traces of Pressure Mines."""
