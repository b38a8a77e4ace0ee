"""Findings and verdicts. The client defines them, so that it can be installed alone."""

from wirevet_client.verdicts import Counts, Finding, Severity, Status, StreamVerdict, Verdict

__all__ = ["Counts", "Finding", "Severity", "Status", "StreamVerdict", "Verdict"]
