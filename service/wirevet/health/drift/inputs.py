"""Drift between two inputs."""

from dataclasses import replace
from typing import NamedTuple

from wirevet.engine.input_profile import InputProfile
from wirevet.health.drift.comparison import compare
from wirevet.model.drift import Change

ERROR_RATE = 1e-4


class InputDrift(NamedTuple):
    changes: list[Change]
    unconfirmed: list[Change]
    contract: str
    messages: tuple[int, int]
    """How many were compared, of the old input and of the new."""
    accepted_only: bool


def compare_inputs(old: InputProfile, new: InputProfile) -> InputDrift:
    """Accepted messages are compared, unless a change has left few of them: then all are."""
    before, after = (each.readable["accepted"] / each.readable.total() for each in (old, new))
    accepted_only = 0 < before <= 2 * after
    statuses = ["accepted"] if accepted_only else ["accepted", "rejected", "ignored"]
    profiles = old.of(statuses), new.of(statuses)
    found, name = compare(*profiles, ERROR_RATE), old.contract.name
    changes, unconfirmed = (
        [replace(each, contract=name) for each in listed]
        for listed in (found.changes, found.unconfirmed)
    )
    counts = profiles[0].count, profiles[1].count
    return InputDrift(changes, unconfirmed, name, counts, accepted_only)
