"""The blocking client."""

from collections.abc import Callable, Generator, Iterable, Mapping
from itertools import chain
from typing import Any, Self

from . import _errors, _incidents, _wire
from ._background import CLOSE_SECONDS
from ._base_client import BaseClient
from ._connection import first_reply
from ._results import ContractInfo, Result
from ._stream import Stream
from .v1 import validation_pb2 as pb
from .v1.validation_pb2_grpc import ValidationServiceStub
from .verdicts import Verdict


class Client(BaseClient):
    """A connection to a wirevet service. Threads may share it. A failed call raises ClientError."""

    def validate(
        self,
        message: object,
        contract: str | None = None,
        *,
        dry_run: bool = False,
        convert_to: int | None = None,
    ) -> Verdict:
        """Checks one message: JSON text as bytes or str, or a value to serialise."""
        result = self.validate_batch(
            [message], contract, dry_run=dry_run, all_verdicts=True, convert_to=convert_to
        )
        return _wire.only_verdict(result, self.address)

    def validate_batch(
        self,
        messages: Iterable[object],
        contract: str | None = None,
        *,
        whole_stream: bool = False,
        dry_run: bool = False,
        all_verdicts: bool = False,
        batch_id: str | None = None,
        convert_to: int | None = None,
    ) -> Result:
        """Checks up to 10,000 messages in one call. With a `batch_id`, a retry counts once.

        With `convert_to`, each verdict has its message in that version, as `converted`.
        """
        request = _wire.batch_request(
            messages,
            contract=self._contract_name(contract),
            source=self.source,
            release=self.release,
            whole_stream=whole_stream,
            dry_run=dry_run,
            all_verdicts=all_verdicts,
            batch_id=batch_id,
            convert_to=convert_to,
        )
        return _wire.read_batch(self._connection.call(lambda stub: stub.Validate, request))

    def stream(
        self,
        contract: str | None = None,
        *,
        dry_run: bool = False,
        all_verdicts: bool = False,
        replay: bool = False,
        on_verdict: Callable[[Verdict], object] | None = None,
        stream_id: str = "",
        group: str = "",
        group_state: bytes = b"",
        tools: Mapping[str, bytes] | None = None,
    ) -> Stream:
        """Opens one run. `on_verdict` gets the verdicts, in a thread, in place of the result.

        A run that is sent again under the same `stream_id` counts once. Runs that name one `group`
        are one input; give each the `group_state` of the last result to get their joint health.
        `tools` has the JSON Schema of each tool that a model was offered, as JSON by its name.
        """
        return self._open_stream(
            contract,
            on_verdict,
            dry_run=dry_run,
            all_verdicts=all_verdicts,
            replay=replay,
            stream_id=stream_id,
            group=group,
            group_state=group_state,
            tools=tools,
        )

    def health(self) -> dict[str, Any]:
        """The health of all sources."""
        reply = self._connection.call(lambda stub: stub.GetHealth, pb.GetHealthRequest())
        return _wire.read_health(reply.health)

    def history(self, seconds: float = 86400) -> dict[str, list[dict[str, Any]]]:
        """Each indicator's points of the last `seconds`, oldest first."""
        reply = self._connection.call(lambda stub: stub.GetHistory, _wire.history_request(seconds))
        return _wire.read_history(reply)

    def watch_health(self) -> Generator[dict[str, Any], None, None]:
        """Yields the health now and after each change. Raises when the service goes away."""
        replicas = self._connection.replicas

        def subscribe(address: str, stub: ValidationServiceStub) -> tuple[str, Any, Any]:
            call = stub.WatchHealth(pb.WatchHealthRequest(), metadata=replicas.metadata)
            return address, call, first_reply(call, address, self._timeout)

        address, call, first = self._connection.with_failover(subscribe)
        try:
            with replicas.client_errors(address):
                for reply in chain([first], call):
                    yield _wire.read_health(reply.health)
        finally:
            call.cancel()
        raise _errors.hung_up(address)

    def drift(self, source: str = "") -> dict[str, Any]:
        """The `changes` from the baseline of one source or of all, and the traffic `watched`."""
        request = pb.GetDriftRequest(source=source)
        return _wire.read_record(self._connection.call(lambda stub: stub.GetDrift, request))

    def accept_drift(self, source: str = "", path: str = "") -> list[dict[str, Any]]:
        """Makes the changes of a source, at a path, or all, part of the baseline. Returns them."""
        request = pb.AcceptDriftRequest(source=source, path=path)
        reply = self._connection.call(lambda stub: stub.AcceptDrift, request)
        return list(map(_wire.read_record, reply.accepted))

    def versions(self, contract: str = "") -> list[dict[str, Any]]:
        """Which source and release has sent which version, of one contract or of all."""
        request = pb.ListVersionsRequest(contract=contract)
        reply = self._connection.call(lambda stub: stub.ListVersions, request)
        return list(map(_wire.read_record, reply.versions))

    def incidents(
        self, *, id: str = "", source: str = "", indicator: str = "", max_closed: int = 100
    ) -> dict[str, Any]:
        """`incidents` has the open ones, then the closed; `closed_omitted` counts the rest."""
        request = pb.ListIncidentsRequest(
            id=id, source=source, indicator=indicator, max_closed=max_closed
        )
        return _incidents.read_listing(
            self._connection.call(lambda stub: stub.ListIncidents, request)
        )

    def mutes(self) -> list[dict[str, Any]]:
        """The mutes in force."""
        reply = self._connection.call(lambda stub: stub.ListMutes, pb.ListMutesRequest())
        return list(map(_incidents.read_mute, reply.mutes))

    def mute(
        self,
        *,
        source: str | None = None,
        indicator: str | None = None,
        seconds: float,
        reason: str,
    ) -> dict[str, Any]:
        """Returns the `mute`, and a `warning` that is set if it covers nothing at present."""
        request = pb.MuteRequest(
            source=source or "", indicator=indicator or "", seconds=seconds, reason=reason
        )
        return _incidents.read_muted(self._connection.call(lambda stub: stub.Mute, request))

    def unmute(
        self,
        id: str | None = None,
        *,
        source: str | None = None,
        indicator: str | None = None,
        all: bool = False,
    ) -> list[dict[str, Any]]:
        """Lifts the mutes that have every value given, and returns them."""
        request = pb.UnmuteRequest(
            id=id or "", source=source or "", indicator=indicator or "", all=all
        )
        reply = self._connection.call(lambda stub: stub.Unmute, request)
        return list(map(_incidents.read_mute, reply.mutes))

    def contracts(self) -> list[ContractInfo]:
        """The contracts in force."""
        reply = self._connection.call(lambda stub: stub.ListContracts, pb.ListContractsRequest())
        return [_wire.read_contract(contract) for contract in reply.contracts]

    def contract(self, name: str) -> ContractInfo:
        """One contract, with its files."""
        reply = self._connection.call(
            lambda stub: stub.GetContract, pb.GetContractRequest(name=name)
        )
        return _wire.read_contract(reply.contract, reply.files)

    def flush(self, timeout: float = CLOSE_SECONDS) -> bool:
        """Waits until the queue and the spool have been delivered. False if time ran out first."""
        return self._sender.flush(timeout)

    def close(self, timeout: float = CLOSE_SECONDS) -> None:
        """Flushes for at most `timeout` seconds, spools or drops the rest, and disconnects."""
        self._close_blocking(timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
