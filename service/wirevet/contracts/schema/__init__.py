"""JSON Schema: validating, and explaining why a value fails."""
