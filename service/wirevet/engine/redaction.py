"""Keeping a contract's private fields out of the engine's own findings, and out of the store."""

import json
import re
from collections.abc import Sequence
from typing import Any

from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.privacy import PrivateFields
from wirevet.contracts.selector import LazyContract, holds
from wirevet.inputs.frames import Metadata
from wirevet.model.codes import GENERAL_CODES
from wirevet.model.records import Rejection
from wirevet.model.verdicts import Finding, Verdict
from wirevet.text.pointers import steps_of
from wirevet.text.quoting import excerpt

_NOT_QUOTED = "it is not quoted, since it may hold private fields"
_UNREADABLE = {
    "invalid_json": "not JSON",
    "truncated_json": "cut short",
    "invalid_row": "the row cannot be read",
    "data_outside_event": 'clients skip a line that does not start with "data:"',
}
_QUOTES_NO_VALUE = ("missing_field", "unknown_field", "duplicate_key", "non_finite")
_COMMAND_LINE = ("process.command_line", "process.command_args")
_QUOTES_A_CONTAINER = re.compile(r"; found [\[{].*", re.DOTALL)


class SharedPrivacy:
    """A record goes to one contract, but another that detects it too still hides its fields.

    So a contract for spans of some name does not lay open the prompts of those that are GenAI's.
    The contract's own patterns come last, as if it extended the others.
    """

    def __init__(self, contract: CompiledContract, others: Sequence[LazyContract]) -> None:
        self._own = contract.definition.data.get("private", [])
        self._others = others
        self._joined: dict[tuple[LazyContract, ...], PrivateFields] = {}

    def of(self, message: Any, origin: Any) -> PrivateFields | None:
        found = tuple(each for each in self._others if holds(each.detect, message, origin))
        if found and found not in self._joined:
            patterns = [x for each in found for x in each.definition.data["private"]]
            self._joined[found] = PrivateFields([*patterns, *self._own])
        return self._joined.get(found)


def blanked(private: PrivateFields, message: Any, path: tuple[str, ...]) -> tuple[Any, Any]:
    """The message as expressions see it, and the fields of its section."""
    root = section = private.blanked(message)
    for step in path:
        section = section.get(step) if type(section) is dict else None
    return root, section if type(section) is dict else {}


def redacted(private: PrivateFields | None, findings: list[Finding]) -> list[Finding]:
    """A contract's own findings need nothing, since its expressions never see the values."""
    return [_redacted(private, each) for each in findings] if private else findings


def _redacted(private: PrivateFields, finding: Finding) -> Finding:
    code, message = finding.code, finding.message
    if code not in GENERAL_CODES or code == "rule_error":
        return finding
    if code in _UNREADABLE:
        return finding._replace(message=f"{_UNREADABLE[code]}; {_NOT_QUOTED}")
    steps = steps_of(finding.path)
    if not (depth := private.depth_of(steps)):
        if not steps and code == "wrong_type":  # text that is no message may be a part of one
            return finding._replace(message=message.partition("; found")[0])
        return finding._replace(message=_QUOTES_A_CONTAINER.sub("", message))
    if depth == len(steps) and (code in _QUOTES_NO_VALUE or message.endswith("is private")):
        return finding
    demand, found, _ = message.partition("; found ")
    if depth < len(steps) or not found:  # the keys inside it are private too
        demand = f"{excerpt(steps[depth - 1], 60)} has a fault"
    path = "/".join(finding.path.split("/")[: depth + 1])
    return finding._replace(path=path, message=f"{demand}; its value is private")


def is_about_private(private: PrivateFields, path: str) -> bool:
    return bool(private.depth_of(steps_of(path)))


def rejection(
    private: PrivateFields, verdict: Verdict, hidden: Any, metadata: Metadata | None
) -> Rejection:
    """Of a message that cannot be read, nobody knows which part is private, so none is kept."""
    raw = None
    if type(hidden) is dict:
        raw = json.dumps(hidden, ensure_ascii=False).encode()
    # An error's text may repeat the request that caused it.
    metadata = {key: each for key, each in (metadata or {}).items() if key != "status_message"}
    if "attributes" in metadata:
        metadata["attributes"] = private.hidden(metadata["attributes"])
    if resource := metadata.get("resource"):
        # Some SDKs add the command line by themselves, and a program's input may be on it.
        metadata["resource"] = {k: each for k, each in resource.items() if k not in _COMMAND_LINE}
    return Rejection(verdict, raw, metadata, is_redacted=True)
