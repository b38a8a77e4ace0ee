"""The Python interface. It reads the same wirevet.toml as the commands, so the two agree."""

import io
import os
import time
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

from wirevet._settings import Settings
from wirevet.contracts.catalog import Catalog
from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.compiler import contract_for_schema
from wirevet.contracts.schema.references import from_mapping
from wirevet.contracts.schema.validate import Schema, in_draft
from wirevet.contracts.selector import ContractSelector
from wirevet.engine.options import Options
from wirevet.engine.session import Session, check_message
from wirevet.health.aggregator import health_of
from wirevet.health.policy import Policy
from wirevet.inputs.compression import decompressed
from wirevet.inputs.encoding import transcoded
from wirevet.inputs.frames import DEFAULT_MAX_BYTES
from wirevet.model.ending import Ending
from wirevet.model.errors import ContractError, WirevetError
from wirevet.model.verdicts import Counts, Finding, Verdict
from wirevet_client.encoding import encode

__all__ = [
    "Contract",
    "ContractError",
    "Finding",
    "StreamReport",
    "Verdict",
    "WirevetError",
    "check",
    "check_stream",
]

Folders = str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None
Stream = bytes | str | os.PathLike[str] | Iterable[object]


@dataclass(frozen=True)
class StreamReport:
    """The outcome of checking a whole stream. It is true when `wirevet check` would exit 0."""

    contract: str | None
    counts: Counts
    verdicts: list[Verdict]
    findings: list[Finding]
    """Those about the stream as a whole."""
    values: dict[str, Any]
    health: dict[str, Any]

    @property
    def all_findings(self) -> list[Finding]:
        """Those of the messages, each with its line, then those of the stream."""
        located = [f._replace(line=f.line or v.line) for v in self.verdicts for f in v.findings]
        return located + self.findings

    def __bool__(self) -> bool:
        return not self.counts.rejected and all(f.severity != "error" for f in self.all_findings)


class _Setup(NamedTuple):
    options: Options
    policy: Policy | None = None


class Contract:
    """A compiled contract. Get one from `load` or `from_schema`."""

    def __init__(self, compiled: CompiledContract, setup: _Setup) -> None:
        self._compiled = compiled
        self._setup = setup

    @classmethod
    def load(cls, name: str, *, contracts: Folders = None) -> Self:
        """A built-in contract, or one from the `contracts` folders, read afresh."""
        catalog, setup = _read_project(_folders(contracts))
        return cls(catalog[name], setup)

    @classmethod
    def from_schema(
        cls,
        schema: Mapping[str, Any] | bool,
        *,
        references: Mapping[str, Any] | None = None,
        formats: bool = False,
        draft: str | int | None = None,
    ) -> Self:
        """A contract that is one JSON Schema, of the draft that its `$schema` names.

        Without one it is of `draft`: 4, 6, 7, "2019-09" or "2020-12" (the default). `references`
        maps a URI to a schema or the `Path` of one, and the start of URIs to the `Path` of a
        folder, for nothing is ever fetched. With `formats`, `format` is asserted.
        """
        document = dict(schema) if isinstance(schema, Mapping) else schema
        if draft is not None:
            document = in_draft(document, draft)
        compiled = Schema(document, retriever=from_mapping(references or {}), formats=formats)
        for note in compiled.notes:
            warnings.warn(note, stacklevel=2)
        return cls(
            contract_for_schema(compiled), _Setup(Options(all_verdicts=True, split_arrays=False))
        )

    @property
    def name(self) -> str:
        return self._compiled.name

    def check(self, message: object) -> Verdict:
        """Bytes and str are read as JSON text. Any other value is taken as the message itself."""
        return _check(message, ContractSelector(self._compiled), self._setup)

    def check_stream(self, stream: Stream, *, encoding: str | None = None) -> StreamReport:
        return _check_stream(stream, ContractSelector(self._compiled), self._setup, encoding)

    def __repr__(self) -> str:
        return f"<wirevet.Contract {self.name}>"


def check(
    message: object, contract: str | Contract | None = None, *, contracts: Folders = None
) -> Verdict:
    """Check one message against a contract, a family, or whichever contract recognises it."""
    return _check(message, *_choose(contract, contracts))


def check_stream(
    stream: Stream,
    contract: str | Contract | None = None,
    *,
    contracts: Folders = None,
    encoding: str | None = None,
) -> StreamReport:
    """Check a whole run, stream rules included: its text, a file, or its messages one by one.

    `encoding` is that of a file or of bytes, if they are not UTF-8.
    """
    return _check_stream(stream, *_choose(contract, contracts), encoding)


def _check(message: object, selector: ContractSelector, setup: _Setup) -> Verdict:
    return check_message(selector, setup.options, _encoded(message))


def _check_stream(
    stream: Stream, selector: ContractSelector, setup: _Setup, encoding: str | None = None
) -> StreamReport:
    if isinstance(stream, Mapping):
        raise TypeError("a stream is JSON Lines text or a list of messages; use check() for one")
    now, session = time.time(), Session(selector, setup.options)
    stream = _contents(stream, encoding)
    if isinstance(stream, bytes | str):
        verdicts = session.feed(encode(stream), now)
    else:
        verdicts = session.check(session.read_lines([*map(_encoded, stream)]), now)
    rest, whole = session.finish(Ending(), now)
    health = health_of(selector.find, session.take_updates(), now, policy=setup.policy).to_dict()
    return StreamReport(
        whole.contract, whole.counts, verdicts + rest, whole.findings, whole.values, health
    )


def _contents(stream: Stream, encoding: str | None = None) -> bytes | str | Iterable[object]:
    """A file is read whole. Gzip and the encoding are undone, as `wirevet check` does it."""
    if isinstance(stream, io.IOBase):
        stream = cast(bytes | str, stream.read())
    elif isinstance(stream, os.PathLike):
        stream = Path(stream).read_bytes()
    if isinstance(stream, bytes):
        return b"".join(transcoded(decompressed([stream]), encoding))
    return stream


def _encoded(message: object) -> bytes | Finding:
    try:
        return encode(message)
    except RecursionError:
        return Finding("too_deep", "error", "", "the message is nested too deeply")
    except (TypeError, ValueError) as error:
        return Finding("invalid_json", "error", "", f"not JSON: {error}")


def _choose(contract: str | Contract | None, contracts: Folders) -> tuple[ContractSelector, _Setup]:
    if isinstance(contract, Contract):
        return ContractSelector(contract._compiled), contract._setup
    if not isinstance(contract, str | None):
        raise TypeError(f"contract is a name or a Contract, not {type(contract).__name__}")
    where = (os.getcwd(), os.environ.get("WIREVET_CONFIG"), os.environ.get("WIREVET_CONTRACTS"))  # noqa: PTH109
    catalog, setup = _cached_project(_folders(contracts), where)
    return catalog.choose(contract), setup


def _folders(contracts: Folders) -> tuple[Path, ...]:
    if contracts is None:
        return ()
    paths = [contracts] if isinstance(contracts, str | os.PathLike) else contracts
    return tuple(Path(each) for each in paths)


def _read_project(folders: tuple[Path, ...]) -> tuple[Catalog, _Setup]:
    settings = Settings.load()
    options = settings.options()
    from_environment = _folders(
        filter(None, os.environ.get("WIREVET_CONTRACTS", "").split(os.pathsep))
    )
    catalog = settings.catalog(folders or from_environment or options.get("contracts", ()))
    limit = options.get("max_message_bytes", DEFAULT_MAX_BYTES)
    return catalog.compile_own(), _Setup(Options(limit, all_verdicts=True), settings.policy)


@lru_cache(maxsize=32)
def _cached_project(folders: tuple[Path, ...], where: object) -> tuple[Catalog, _Setup]:
    return _read_project(folders)
