"""Reading contract files, with what they extend and the user's overrides."""
