"""Verifying the trials of Pressure Mines against their traces, and a page that replays them."""

from wirevet.studies.replay.verification import ReplayResult, verify

__all__ = ["ReplayResult", "verify"]
