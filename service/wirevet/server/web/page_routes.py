"""The page's routes: its files, the feed of each view, and what a browser is told when refused."""

import asyncio
from base64 import b64encode
from functools import partial
from hashlib import sha256
from html import escape
from importlib.resources import files
from pathlib import Path

from aiohttp import web

from wirevet.reports.json_formats import to_json
from wirevet.server.refusals import RefusedError
from wirevet.server.state import ServiceState
from wirevet.server.tokens import Grant
from wirevet.server.web.feeds.past import Past, PastReader, Record
from wirevet.server.web.feeds.present import Present
from wirevet.server.web.feeds.query import Query
from wirevet.server.web.feeds.views import VIEWS, View
from wirevet.server.web.guard import token_of
from wirevet.store.database import StoreError

_FOLDER = Path(str(files(__package__) / "page"))
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


class PageRoutes:
    def __init__(self, state: ServiceState, grpc_port: int) -> None:
        self._state = state
        self._grpc_port = grpc_port
        self._past = PastReader(state.recorder)

    def routes(self) -> list[web.RouteDef]:
        assets = [each for each in _FOLDER.rglob("*") if each.suffix in _TYPES]
        served = {f"/{x.relative_to(_FOLDER).as_posix()}": (x, _TYPES[x.suffix]) for x in assets}
        served["/"] = _FOLDER / "index.html", "text/html"
        feeds = {f"/feeds/{name}.json": view for name, view in VIEWS.items()}
        feeds["/status.json"] = VIEWS["overview"]
        return [
            *(
                web.get(path, partial(self._file, file.read_text("utf-8"), content_type))
                for path, (file, content_type) in served.items()
            ),
            *(web.get(path, partial(self._feed, view)) for path, view in feeds.items()),
            web.get("/feeds/drift.json", self._drift),
        ]

    def _reader(self, request: web.Request) -> Grant:
        grant = self._state.tokens.grant(token_of(request))
        grant.require_read()
        return grant

    async def _file(self, text: str, content_type: str, request: web.Request) -> web.Response:
        self._reader(request)
        return web.Response(text=text, content_type=content_type)

    async def _feed(self, view: View, request: web.Request) -> web.Response:
        grant, query = self._reader(request), Query.of(request.query)
        await self._state.monitor.health()
        past = Past({})
        if view.past:
            read, present = view.past, Present(self._state)
            past = await self._past.read((view, query), lambda x: read(x, present, query))
        return await self._answer(grant, view, query, past)

    async def _drift(self, request: web.Request) -> web.Response:
        grant, query = self._reader(request), Query.of(request.query)
        try:
            report = await self._state.drift.report(query.source)
        except StoreError as error:
            return await self._answer(grant, View(), query, Past(None, str(error)))
        found = query.paged(report["changes"]) | {
            "omitted": report["changes_omitted"],
            "watched": len({each["source"] for each in report["watched"]}),
        }
        return await self._answer(grant, View(), query, Past(found))

    async def _answer(self, grant: Grant, view: View, query: Query, past: Past) -> web.Response:
        present = Present(self._state)
        about: Record = {
            "has_past": past.found is not None,
            "store_problem": past.problem,
            "may_mute": grant.mutes,
            "needs_token": self._state.tokens.required,
            "grpc_port": self._grpc_port,
        }

        def compose() -> str:
            shown = view.present(past.found or {}, present, query)
            return to_json(shown | present.banner() | about)

        return web.json_response(text=await asyncio.to_thread(compose))


def is_a_visit(request: web.Request) -> bool:
    """Whether a person has opened the page, and will see the answer."""
    return request.path == "/" and "text/html" in request.headers.get("Accept", "")


def refusal_page(error: RefusedError, status: int) -> web.Response:
    """It carries its own style, since the stylesheet would be refused too."""
    text = (_FOLDER / "refused.html").read_text("utf-8")
    style = text.partition("<style>")[2].partition("</style>")[0]
    digest = b64encode(sha256(style.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; frame-ancestors 'none'"
    text = text.replace("{shown}", "token" if status == 401 else "host")
    text = text.replace("{problem}", escape(str(error)))
    headers = {"Content-Security-Policy": policy}
    return web.Response(text=text, content_type="text/html", status=status, headers=headers)
