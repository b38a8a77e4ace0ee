"""What the blocking client and the asyncio client share: settings, streams and background mode."""

import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ._access import File, bearer_token, tls_credentials
from ._background import BackgroundSender
from ._connection import Connection
from ._replicas import Replicas
from ._results import Stats
from ._spool import Spool, SpoolError
from ._stream import Stream
from ._stream_state import StreamProtocol
from .v1 import validation_pb2 as pb
from .verdicts import Verdict


class BaseClient:
    def __init__(
        self,
        address: str | Iterable[str] = "127.0.0.1:50051",
        *,
        source: str = "default",
        release: str | None = None,
        contract: str | None = None,
        timeout: float = 10.0,
        on_verdict: Callable[[Verdict], object] | None = None,
        max_queued_messages: int = 100_000,
        max_queued_bytes: int = 64 * 1024 * 1024,
        spool: File | None = None,
        max_spool_bytes: int = 256 * 1024 * 1024,
        token: str | None = None,
        tls: bool = False,
        tls_ca: File | None = None,
        tls_client_cert: File | None = None,
        tls_client_key: File | None = None,
    ) -> None:
        """Connects on first use.

        `address` is HOST:PORT, or several replicas to fail over between, as a list or with commas.
        `source` is the producer's stable name, and `release` its own version. `contract` serves
        the calls that name none; with neither, the service detects one. `timeout` is the seconds
        allowed for a call to one address, or for a stream to make progress.

        For `post`: `on_verdict` gets each verdict that has findings, in the background thread, and
        `spool` is a folder where messages wait while no address answers.

        `token` defaults to the variable WIREVET_TOKEN. The TLS files are PEM, and imply `tls`.
        """
        if not 0 < timeout < math.inf:
            raise ValueError(f"timeout must be a positive number of seconds, not {timeout!r}")
        replicas = Replicas(address, bearer_token(token))
        credentials = tls_credentials(tls, tls_ca, tls_client_cert, tls_client_key)
        try:
            folder = Spool(Path(spool), max_spool_bytes) if spool else None
        except SpoolError as error:
            raise ValueError(str(error)) from None
        self.address = replicas.label
        self.source = source
        self.release = release or ""
        self._default_contract = contract or ""
        self._timeout = timeout
        self._connection = Connection(replicas, credentials, timeout)
        self._sender = BackgroundSender(
            self._connection,
            source,
            self.release,
            on_verdict,
            max_queued_messages,
            max_queued_bytes,
            folder,
        )

    def post(self, message: object, contract: str | None = None) -> None:
        """Queues a message for the background thread. Never waits and never raises."""
        self._sender.post(message, self._default_contract if contract is None else contract)

    @property
    def stats(self) -> Stats:
        """What has become of the posted messages so far."""
        return self._sender.stats()

    def _contract_name(self, contract: str | None) -> str:
        return self._default_contract if contract is None else contract

    def _open_stream(
        self, contract: str | None, on_verdict: Callable[[Verdict], object] | None, **settings: Any
    ) -> Stream:
        start = pb.StreamStart(
            contract=self._contract_name(contract),
            source=self.source,
            release=self.release,
            **settings,
        )
        return Stream(
            self._connection, StreamProtocol(start, on_verdict, self.address, self._timeout)
        )

    def _close_blocking(self, timeout: float) -> None:
        try:
            self._sender.close(timeout)
        finally:
            self._connection.close()
