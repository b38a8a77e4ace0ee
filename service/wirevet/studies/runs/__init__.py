"""From logs of heartbeat ticks to a row for each run."""
