"""The HTTP routes for incidents and mutes."""

import asyncio
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from typing import Any

import orjson
from aiohttp import web

from wirevet.server import muting
from wirevet.server.refusals import RefusedError
from wirevet.server.state import ServiceState
from wirevet.server.tokens import Grant
from wirevet.server.web.body import pieces
from wirevet.server.web.guard import token_of
from wirevet.store.incidents import DEFAULT_CLOSED, IncidentFilter
from wirevet.text.quoting import quote
from wirevet.text.suggestions import did_you_mean

_BODY_BYTES = 16 * 1024
_MUTE_FORM = '{"source": "solver-1", "indicator": null, "seconds": 7200, "reason": "a deploy"}'


class IncidentRoutes:
    def __init__(self, state: ServiceState, as_json: Callable[[object], web.Response]) -> None:
        self._state = state
        self._json = as_json

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/v1/incidents", self._list),
            web.get("/v1/incidents/{id}", self._show),
            web.get("/v1/mutes", self._mutes),
            web.post("/v1/mutes", self._mute),
            web.delete("/v1/mutes/{id}", self._unmute),
        ]

    def _grant(self, request: web.Request) -> Grant:
        return self._state.tokens.grant(token_of(request))

    async def _list(self, request: web.Request) -> web.Response:
        self._grant(request).require_read()
        query = request.query
        _require_known(query.keys(), ("source", "indicator", "max_closed"))
        most = query.get("max_closed", str(DEFAULT_CLOSED))
        if not (most.isdecimal() and len(most) < 10):
            raise _invalid(f"max_closed must be a count; found {quote(most)}")
        wanted = IncidentFilter("", query.get("source", ""), query.get("indicator", ""), int(most))
        listing = await self._state.incidents.listing(wanted)
        return await asyncio.to_thread(lambda: self._json(listing.to_dict()))

    async def _show(self, request: web.Request) -> web.Response:
        self._grant(request).require_read()
        id = request.match_info["id"]
        for incident in (await self._state.incidents.listing(IncidentFilter(id))).incidents:
            return self._json(incident.to_dict())
        raise RefusedError("NOT_FOUND", f"there is no incident {quote(id)}")

    async def _mutes(self, request: web.Request) -> web.Response:
        grant = self._grant(request)
        grant.require_read()
        mutes = [each.to_dict() for each in await muting.in_force(self._state)]
        return self._json({"mutes": mutes, "may_mute": grant.mutes})

    async def _mute(self, request: web.Request) -> web.Response:
        self._grant(request).require_mute()
        fields = await self._body(request)
        _require_known(fields, ("source", "indicator", "seconds", "reason"))
        source, indicator, reason = (_text(fields, x) for x in ("source", "indicator", "reason"))
        seconds = fields.get("seconds", 0)
        if type(seconds) not in (int, float):
            raise _invalid(f"seconds must be a number; found {quote(seconds)}")
        mute, warning = await muting.mute(self._state, source, indicator, seconds, reason)
        return self._json({"mute": mute.to_dict(), "warning": warning})

    async def _unmute(self, request: web.Request) -> web.Response:
        self._grant(request).require_mute()
        removed = await muting.unmute(self._state, request.match_info["id"])
        return self._json({"mutes": [each.to_dict() for each in removed]})

    async def _body(self, request: web.Request) -> dict[str, Any]:
        body = b""
        async for piece in pieces(request, self._state.limits.idle_seconds):
            if len(body := body + piece) > _BODY_BYTES:
                raise RefusedError("RESOURCE_EXHAUSTED", f"a mute has at most {_BODY_BYTES} bytes")
        with suppress(orjson.JSONDecodeError):
            if isinstance(fields := orjson.loads(body), dict):
                return fields
        raise _invalid(f"the body must be a JSON object, such as {_MUTE_FORM}")


def _text(fields: dict[str, Any], name: str) -> str:
    if isinstance(value := fields.get(name), str | None):
        return value or ""
    raise _invalid(f"{name} must be a string; found {quote(value)}")


def _require_known(names: Iterable[str], known: Collection[str]) -> None:
    """A misspelt `source` would otherwise widen a mute."""
    for name in names:
        if name not in known:
            hint = did_you_mean(name, known) or f"; there are {', '.join(known)}"
            raise _invalid(f"there is no setting {quote(name)}{hint}")


def _invalid(problem: str) -> RefusedError:
    return RefusedError("INVALID_ARGUMENT", problem)
