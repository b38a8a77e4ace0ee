"""Telling receivers of incidents: their settings, the forms of message, and delivery."""
