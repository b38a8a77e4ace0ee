"""What the blocking client and the asyncio client share: settings, streams and background mode."""

import math
from collections.abc import Callable

from ._background import BackgroundSender
from ._connection import Connection
from ._results import Stats
from ._stream import Stream
from ._stream_state import StreamState
from ._v1 import validation_pb2 as pb
from ._verdicts import Verdict


class BaseClient:
    def __init__(
        self,
        address: str = "127.0.0.1:50051",
        *,
        source: str = "default",
        contract: str | None = None,
        timeout: float = 10.0,
        on_verdict: Callable[[Verdict], object] | None = None,
        max_queued_messages: int = 100_000,
        max_queued_bytes: int = 64 * 1024 * 1024,
    ) -> None:
        """Connects on first use.

        `source` is the producer's stable name. `contract` serves the calls that name none; with
        neither, the service detects one. `timeout` is the seconds allowed for a call, or for a
        stream to make progress. The other three are for `post`: `on_verdict` gets each verdict
        that has findings, in the background thread.
        """
        if not 0 < timeout < math.inf:
            raise ValueError(f"timeout must be a positive number of seconds, not {timeout!r}")
        self.address = address
        self.source = source
        self._default_contract = contract or ""
        self._timeout = timeout
        self._connection = Connection(address, timeout)
        self._sender = BackgroundSender(
            self._connection, source, on_verdict, max_queued_messages, max_queued_bytes
        )

    def post(self, message: object, contract: str | None = None) -> None:
        """Queues a message for the background thread. Never waits and never raises."""
        self._sender.post(message, self._contract_name(contract))

    @property
    def stats(self) -> Stats:
        """What has become of the posted messages so far."""
        return self._sender.stats()

    def _contract_name(self, contract: str | None) -> str:
        return self._default_contract if contract is None else contract

    def _open_stream(
        self, contract: str | None, on_verdict: Callable[[Verdict], object] | None, **flags: bool
    ) -> Stream:
        start = pb.StreamStart(contract=self._contract_name(contract), source=self.source, **flags)
        return Stream(self._connection, StreamState(start, on_verdict, self.address, self._timeout))

    def _close_blocking(self, timeout: float) -> None:
        try:
            self._sender.close(timeout)
        finally:
            self._connection.close()
