"""Between incidents and mutes, and their types in the gRPC API."""

from dataclasses import asdict
from typing import Any

from wirevet.model.incidents import Incident, Mute, Observation
from wirevet.server.wire import LEVELS, reading, timestamp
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
        "created_at": timestamp(value.created_at),
        "expires_at": timestamp(value.expires_at),
    }
    return pb.Mute(**asdict(value) | times)


def _incident(value: Incident) -> pb.Incident:
    return pb.Incident(
        id=value.id,
        source=value.source,
        indicator=value.indicator,
        level=LEVELS[value.level],
        opening=_observation(value.opening),
        worst=_observation(value.worst),
        recovering_since=timestamp(value.recovering_since),
        closed_at=timestamp(value.closed_at),
        resolution=value.resolution or "",
        muted=value.muted,
    )


def _observation(value: Observation) -> pb.Observation:
    fields: dict[str, Any] = asdict(value) | {"at": timestamp(value.at)}
    del fields["value"]
    return pb.Observation(**fields | reading(value.value, value.level))
