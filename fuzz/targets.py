"""What is fuzzed. Each target takes any bytes, and raises only if wirevet is at fault."""

import io
import json
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from wirevet.contracts.catalog import Catalog
from wirevet.contracts.compiler import compile_contract
from wirevet.contracts.loading.bundled import bundled
from wirevet.contracts.loading.definition import _LAYOUT, Definition
from wirevet.contracts.loading.toml_files import require_layout
from wirevet.contracts.selector import ContractSelector
from wirevet.engine.duplicate_keys import duplicate_keys
from wirevet.engine.options import Options
from wirevet.engine.session import Session, check_message
from wirevet.health.aggregator import HealthAggregator
from wirevet.health.overview import overview
from wirevet.health.policy import Policy
from wirevet.inputs.base import ReadOptions
from wirevet.inputs.json.parsing import parse_each
from wirevet.inputs.otlp.json_requests import KEYS
from wirevet.inputs.reader import Reader
from wirevet.inputs.sse import EventReader
from wirevet.model.ending import Ending
from wirevet.model.errors import ContractError
from wirevet.reports.formats import new_report
from wirevet.server.otlp.splitting import ExportRequest, Splitter
from wirevet.server.refusals import RefusedError
from wirevet.store.retention import Retention
from wirevet.store.rows import Rows
from wirevet_client import Finding

OPTIONS = Options(max_bytes=2048, all_verdicts=True, inspectors=(duplicate_keys,))
_SAMPLES = Path(__file__).with_name("samples")


def framer(data: bytes) -> None:
    """The frames may not depend on where the bytes were cut."""

    def frames(pieces: list[bytes]) -> list[Any]:
        framer = Reader(ReadOptions(ContractSelector(None), 200, format="json"))
        return [each for piece in pieces for each in framer.feed(piece)] + framer.finish()

    assert frames([data]) == frames(_cut(data))


def events(data: bytes) -> None:
    """Server-sent events must frame as a plain reading of the whole text does, however cut."""

    def frames(pieces: list[bytes], limit: int) -> list[Any]:
        reader = EventReader(ReadOptions(ContractSelector(None), limit))
        found = [each for piece in pieces for each in reader.feed(piece)] + reader.finish()
        return [*found, *reader.findings]

    assert frames([data], 40) == frames(_cut(data), 40)
    whole, expected, lines = data + b"\n\n\n", [], []
    for line in whole.splitlines():
        if line == b"data" or line.startswith(b"data:"):
            lines.append(line[5:].removeprefix(b" "))
        elif lines and not line:
            expected.append(b"\n".join(lines))
            lines = []
    found = frames(_cut(whole), len(whole))
    assert [each[1].raw for each in found if type(each) is not Finding] == expected
    choice = _catalog().choose(None)
    assert _check(choice, [data]) == _check(choice, _cut(data))


def otlp(data: bytes) -> None:
    """No cut may change the verdicts on OTLP JSON, and the receiver may only refuse or decode."""
    choice = _catalog().choose(None)
    assert _check(choice, [data]) == _check(choice, _cut(data))
    for signal, is_json in product(KEYS, (True, False)):
        splitter = Splitter(ExportRequest(signal, data, is_json))
        with suppress(RefusedError):
            while splitter.step():
                pass
        for records in splitter.batches.values():
            session = Session(choice, Options(keeps=True), format="otlp")
            session.check(session.read_messages(records), 1.0)
            assert session.counts.messages == len(records)
            Rows("source", 1.0).add(session.take_updates(), Retention(60, 2**20))


def parser(data: bytes) -> None:
    """It must agree with `json`, and whatever it lets through must be safe to judge and report."""
    ((_, _, message, non_finite, _),) = parse_each([(1, data)])
    try:
        expected = json.loads(data.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        assert type(message) is Finding or non_finite
    else:
        if type(message) is Finding:
            assert message.code == "too_deep"
        elif not non_finite and b"\\ud" not in data.lower():
            assert message == expected
    _check(_catalog().choose(None), [data])


def table(data: bytes) -> None:
    """Neither may the verdicts on a table depend on the cuts."""
    choice = _catalog().choose(None)
    assert _check(choice, [data]) == _check(choice, _cut(data))


def expression(data: bytes) -> None:
    """In each place that takes one, text is refused at load or runs without an exception."""
    text = data.decode(errors="replace")
    rule = {"code": "hit", "severity": "info", "when": "true", "message": "m"}
    indicator = {"name": "figure", "representation": "float", "value": text}
    base = _catalog().entry("sample").definition
    for change in (
        {"rule": [rule | {"when": text}]},
        {"rule": [rule | {"message": text}]},
        {"rule": [rule | {"each": text, "at": "message"}]},
        {"stream_values": {"figure": text}},
        {"values": {"figure": {"from": text}}},
        {"indicator": [indicator]},
        {"select": text},
    ):
        with suppress(ContractError):
            contract = compile_contract(Definition(base.data | change, base.path, base.root))
            _check(ContractSelector(contract), [(_SAMPLES / "messages.jsonl").read_bytes()])


@cache
def _catalog() -> Catalog:
    return Catalog([_SAMPLES / "contract"])


def _cut(data: bytes) -> list[bytes]:
    size = sum(data[:4]) % 23 + 1
    return [data[start : start + size] for start in range(0, len(data), size)]


def _check(choice: ContractSelector, pieces: list[bytes]) -> str:
    """All the way, as `check` does it."""
    check, aggregator = (
        Session(choice, OPTIONS),
        HealthAggregator(choice.find, Policy(), whole_input=True),
    )
    report = new_report("jsonl", out := io.StringIO())
    for piece in pieces:
        report.messages("input", check.feed(piece, 1.0))
    verdicts, whole = check.finish(Ending(), 1.0)
    report.messages("input", verdicts)
    aggregator.record("source", check.take_updates(), 1.0)
    messages = out.getvalue()
    report.stream("input", whole)
    report.finish(overview(aggregator.readings(1.0)))
    return messages


def migration(data: bytes) -> None:
    """The first line is a message, and the rest a migration, which is refused at load or runs.

    What comes out is accepted as the version asked for, and has the field `keep` unchanged.
    """
    message, _, text = data.partition(b"\n")
    folder = _SAMPLES / "versions"
    try:
        table = tomllib.loads(text.decode())
    except (ValueError, RecursionError):
        return
    written = _versioned(folder) | {"migration": [{"from": 1, "to": 2} | table]}
    try:
        require_layout(written, _LAYOUT, "contract.toml")
        definition = Definition(written, folder / "contract.toml", folder)
        selector = ContractSelector(compile_contract(definition))
    except ContractError:
        return
    for target in (1, 2):
        verdict = check_message(selector, Options(convert_to=target), message)
        is_refused = any(each.code == "not_convertible" for each in verdict.findings)
        assert bool(verdict.converted) == (bool(verdict) and not is_refused)
        if verdict.converted:
            again = check_message(selector, Options(all_verdicts=True), verdict.converted)
            assert (again.status, again.version) == ("accepted", target), again
            assert b"\n" not in verdict.converted
            if "keep" not in repr(table):
                kept = [
                    json.loads(e, parse_float=str).get("keep") for e in (message, verdict.converted)
                ]
                assert kept[0] == kept[1]


@cache
def _versioned(folder: Path) -> dict[str, Any]:
    return Definition.read(folder / "contract.toml", folder).data


def _strings(value: Any, keys: tuple[str, ...], key: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for name, each in value.items():
            yield from _strings(each, keys, name)
    elif isinstance(value, list):
        for each in value:
            yield from _strings(each, keys, key)
    elif isinstance(value, str) and key in keys:
        yield value


def _files(*patterns: str) -> list[bytes]:
    folders = (_SAMPLES, bundled("schemas"))
    return [p.read_bytes() for f in folders for each in patterns for p in sorted(f.rglob(each))]


def _documents() -> list[bytes]:
    logs = _files("*.jsonl")
    values = [json.loads(line) for line in logs[0].splitlines()]
    spellings = [json.dumps(values, indent=1), json.dumps(values[0], indent=2) * 2]
    return [*logs, *(each.encode() for each in spellings), logs[0].decode().encode("utf-16")]


def _event_streams() -> list[bytes]:
    """The contracts' own examples lead the fuzzer to each dialect's rules."""
    examples = (tomllib.loads(each.decode()) for each in _files("examples/*.toml"))
    texts = (text for each in examples for text in _strings(each, ("stream",)))
    replies = [text.encode() for text in texts if text.lstrip().startswith(("data:", "event:"))]
    ends = (b"\n", b"\r\n", b"\r")
    return [*replies, *(each.replace(b"\n", end) for each in _files("*.sse") for end in ends)]


def _messages() -> list[bytes]:
    found = [line for log in _files("*.jsonl") for line in log.splitlines()]
    for examples in _files("examples/*.toml"):
        for text in _strings(tomllib.loads(examples.decode()), ("message", "stream")):
            found += text.encode().splitlines()[:2]
    return [*found, b'{"a": [NaN, -Infinity, 1e999, 99999999999999999999, "\\ud83d"], "a": 1}']


def _expressions() -> list[bytes]:
    written = (tomllib.loads(text.decode()) for text in _files("contract.toml"))
    keys = ("when", "value", "message", "each", "update", "reason")
    found = [text.encode() for each in written for text in _strings(each, keys)]
    return [*found, *(_SAMPLES / "expressions.txt").read_bytes().splitlines()]


def _migrations() -> list[bytes]:
    return (_SAMPLES / "migrations.txt").read_bytes().split(b"\n\n")


class Target(NamedTuple):
    check: Callable[[bytes], None]
    seeds: Callable[[], list[bytes]]


TARGETS = {
    "framer": Target(framer, _documents),
    "events": Target(events, _event_streams),
    "otlp": Target(otlp, lambda: (_SAMPLES / "requests.otlp").read_bytes().splitlines()),
    "parser": Target(parser, _messages),
    "table": Target(table, lambda: _files("*.csv")),
    "expression": Target(expression, _expressions),
    "migration": Target(migration, _migrations),
}
