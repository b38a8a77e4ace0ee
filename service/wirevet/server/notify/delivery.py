"""One attempt to reach a receiver, over HTTP or by running its command."""

import asyncio
import ipaddress
import os
import signal
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from typing import cast

from yarl import URL

from wirevet.model.incidents import Notification
from wirevet.reports.json_formats import to_json
from wirevet.server import tokens
from wirevet.server.notify.messages import payload, signature_headers
from wirevet.server.notify.settings import Ping, Receiver
from wirevet.text.quoting import excerpt

_QUOTED_BYTES = 200
_PING_SECONDS = 10


class DeliveryError(Exception):
    """Its text quotes no URL."""

    def __init__(self, problem: str, retry_after: float = 0) -> None:
        super().__init__(problem)
        self.retry_after = retry_after


async def deliver(receiver: Receiver, notes: Sequence[Notification], page: str) -> None:
    """Ends within the receiver's timeout."""
    now = time.time()
    if not (content := payload(receiver, notes, page, now)):
        return
    body = to_json(content).encode()
    if receiver.command:
        await _run(receiver, body + b"\n")
        return
    headers = signature_headers(notes[0].id, now, body, receiver.secret)
    headers["Content-Type"] = "application/json"
    if receiver.token:
        headers["Authorization"] = f"Bearer {receiver.token}"
    await _request(receiver.url, body, headers, receiver.timeout)


async def send_ping(ping: Ping) -> None:
    await _request(ping.url, None, {}, _PING_SECONDS)


async def _request(url: URL, body: bytes | None, headers: dict[str, str], seconds: float) -> None:
    import aiohttp

    headers = headers | {"User-Agent": _user_agent()}
    method, answer = "GET" if body is None else "POST", ""
    try:
        async with (
            asyncio.timeout(seconds),
            aiohttp.ClientSession(trust_env=not _is_local(url), headers=headers) as session,
            # After a redirect, a POST arrives as a GET without its body, and seems delivered.
            session.request(method, url, data=body, allow_redirects=body is None) as response,
        ):
            if 200 <= response.status < 300:
                return
            if response.content_type in ("text/plain", "application/json"):
                answer = (await response.content.read(_QUOTED_BYTES)).decode(errors="replace")
    except TimeoutError:
        raise DeliveryError(f"no answer within {seconds:g} s") from None
    except aiohttp.ClientConnectorError as error:
        raise DeliveryError(f"cannot connect: {_cause(error.os_error)}") from None
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise DeliveryError(f"no proper answer ({type(error).__name__})") from None
    for part in filter(lambda each: len(each) > 7, [*url.parts, *url.query.values()]):
        answer = answer.replace(part, "…")  # an error page may repeat the URL
    problem = f"HTTP {response.status}" + (f": {excerpt(answer.strip())}" if answer.strip() else "")
    wait = response.headers.get("Retry-After", "")
    raise DeliveryError(problem, float(wait) if wait.isdecimal() else 0)


@cache
def _user_agent() -> str:
    return f"wirevet/{version('wirevet')}"


def _is_local(url: URL) -> bool:
    """A proxy from the environment could not reach it."""
    with suppress(ValueError):
        return ipaddress.ip_address(url.host or "").is_loopback
    return url.host == "localhost"


def _cause(error: BaseException) -> str:
    if isinstance(error, ConnectionError) and error.errno:
        return os.strerror(error.errno)
    return excerpt(getattr(error, "strerror", None) or str(error))


async def _run(receiver: Receiver, body: bytes) -> None:
    environment = {name: value for name, value in os.environ.items() if name != tokens.VARIABLE}
    try:
        process, watch = await asyncio.get_running_loop().subprocess_exec(
            _Watch,
            *receiver.command,
            stdout=asyncio.subprocess.DEVNULL,
            cwd=receiver.folder,
            env=environment,
            start_new_session=True,
        )
    except OSError as error:
        raise DeliveryError(f"cannot run it: {error.strerror}") from None
    try:
        stdin = cast(asyncio.WriteTransport, process.get_pipe_transport(0))
        stdin.write(body)
        stdin.close()
        await asyncio.wait([watch.exited], timeout=receiver.timeout)
        if (status := process.get_returncode()) is None:
            raise DeliveryError(f"it did not end within {receiver.timeout:g} s")
        if status:
            await asyncio.wait([watch.closed], timeout=0.2)
            ending = f"exit code {status}" if status > 0 else f"killed by signal {-status}"
            last_line = watch.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise DeliveryError(f"{ending}: {excerpt(last_line)}" if last_line else ending)
    finally:
        if process.get_returncode() is None:
            with suppress(OSError):
                os.killpg(process.get_pid(), signal.SIGKILL)
            await asyncio.wait([watch.exited], timeout=1)
        process.close()


class _Watch(asyncio.SubprocessProtocol):
    """Unlike `communicate`, it holds little, and does not wait for a child that is left behind."""

    def __init__(self) -> None:
        self.exited: asyncio.Future[None] = asyncio.Future()
        self.closed: asyncio.Future[None] = asyncio.Future()
        self.stderr = b""

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.stderr = (self.stderr + data)[-4096:]

    def process_exited(self) -> None:
        self.exited.set_result(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set_result(None)
