"""Incidents and mutes: requests, and replies as the JSON that HTTP gives. No I/O."""

from typing import Any

from ._wire import read_cause, read_level, read_time, read_value
from .v1 import validation_pb2 as pb


def read_listing(reply: pb.ListIncidentsResponse) -> dict[str, Any]:
    incidents = list(map(_read_incident, reply.incidents))
    return {"incidents": incidents, "closed_omitted": reply.closed_omitted}


def read_muted(reply: pb.MuteResponse) -> dict[str, Any]:
    return {"mute": read_mute(reply.mute), "warning": reply.warning}


def read_mute(mute: pb.Mute) -> dict[str, Any]:
    return {
        "id": mute.id,
        "source": mute.source or None,
        "indicator": mute.indicator or None,
        "reason": mute.reason,
        "created_at": read_time(mute.created_at),
        "expires_at": read_time(mute.expires_at),
    }


def _read_incident(incident: pb.Incident) -> dict[str, Any]:
    def time(name: Any) -> str | None:
        return read_time(getattr(incident, name)) if incident.HasField(name) else None

    opening = _read_observation(incident.opening)
    return {
        "id": incident.id,
        "source": incident.source,
        "indicator": incident.indicator,
        "level": read_level(incident),
        "opened_at": opening.pop("at"),
        "opened_level": opening.pop("level"),
        "closed_at": time("closed_at"),
        **opening,
        "worst": _read_observation(incident.worst),
        "recovering_since": time("recovering_since"),
        "resolution": incident.resolution or None,
        "muted": incident.muted,
    }


def _read_observation(seen: pb.Observation) -> dict[str, Any]:
    return {
        "at": read_time(seen.at),
        "level": read_level(seen),
        "value": read_value(seen, ""),
        "display": seen.display,
        "reason": seen.reason,
        "causes": list(map(read_cause, seen.causes)),
    }
