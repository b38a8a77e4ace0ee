"""Verdicts and health, written for people or for programs."""
