"""Between incidents and mutes, and their types in the gRPC API."""

from dataclasses import asdict
from typing import Any

from google.protobuf.timestamp_pb2 import Timestamp

from wirevet.model.incidents import Incident, Mute, Observation
from wirevet.store.incidents import DEFAULT_CLOSED, IncidentFilter, Listing
from wirevet_client.v1 import validation_pb2 as pb


def wanted(request: pb.ListIncidentsRequest) -> IncidentFilter:
    most_closed = request.max_closed if request.HasField("max_closed") else DEFAULT_CLOSED
    return IncidentFilter(request.id, request.source, request.indicator, most_closed)


def listing(value: Listing) -> pb.ListIncidentsResponse:
    incidents = map(_incident, value.incidents)
    return pb.ListIncidentsResponse(incidents=incidents, closed_omitted=value.closed_omitted)


def mute(value: Mute) -> pb.Mute:
    times: dict[str, Any] = {
        "created_at": _time(value.created_at),
        "expires_at": _time(value.expires_at),
    }
    return pb.Mute(**asdict(value) | times)


def _incident(value: Incident) -> pb.Incident:
    return pb.Incident(
        id=value.id,
        source=value.source,
        indicator=value.indicator,
        level=pb.Level.Value(f"LEVEL_{value.level.upper()}"),
        opening=_observation(value.opening),
        worst=_observation(value.worst),
        recovering_since=_time(value.recovering_since),
        closed_at=_time(value.closed_at),
        resolution=value.resolution or "",
        muted=value.muted,
    )


def _observation(value: Observation) -> pb.Observation:
    fields = asdict(value)
    fields.update(at=_time(value.at), level=f"LEVEL_{value.level.upper()}")
    fields["text" if isinstance(value.value, str) else "number"] = fields.pop("value")
    return pb.Observation(**fields)


def _time(seconds: float | None) -> Timestamp | None:
    return None if seconds is None else Timestamp(seconds=int(seconds))
