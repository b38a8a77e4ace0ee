"""What a service has acknowledged, kept in SQLite or PostgreSQL."""
