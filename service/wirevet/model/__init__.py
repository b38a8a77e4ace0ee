"""Plain typed data: findings, verdicts, summaries and health."""
