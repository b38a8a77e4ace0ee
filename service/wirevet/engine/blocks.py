"""The blocks of a stream: state kept by key, and text joined from pieces."""

import json
from collections.abc import Mapping
from typing import Any

from wirevet.contracts.blocks import BlockType
from wirevet.contracts.requests import OTHER_TOOLS, tool_schema
from wirevet.engine import rejections
from wirevet.engine.pairing import compact_key
from wirevet.inputs.json.parsing import parse_each
from wirevet.model.summary import Summary
from wirevet.model.verdicts import Finding

MAX_OPEN_BLOCKS = 1000
MAX_FIELD_CHARACTERS = 200
_MAX_FAULTS_NAMED = 3


class _Block:
    def __init__(self, line: int) -> None:
        self.fields: dict[str, Any] = {"line": line}
        self.identity: Any = None
        self.tool: str | None = None
        self.tool_pieces = ""
        """A few servers send a tool's name in pieces."""
        self.joined = bytearray()
        self.whole = b""
        self.whole_was_text = self.is_too_large = False

    @property
    def size(self) -> int:
        return len(self.joined) + len(self.whole)


class BlockTracker:
    """The blocks of one type, as plain data. Generated code says how a message changes them.

    An ended block waits for its rules until its segment ends, since what follows it may tell why
    it is broken. The open and the waiting blocks each hold at most `max_bytes` of text.
    """

    def __init__(self, type: BlockType, max_bytes: int, tools: Mapping[str, bytes]) -> None:
        self.type = type
        self.opened = 0
        self._max_bytes = max_bytes
        self._tools = tools
        self._open: dict[Any, _Block] = {}
        self._ended: list[_Block] = []
        self._open_bytes = self._ended_bytes = 0
        self._has_overflowed = False

    @property
    def is_full(self) -> bool:
        """Whether the ended blocks can wait no longer."""
        return len(self._ended) >= MAX_OPEN_BLOCKS or self._ended_bytes > self._max_bytes

    def find(self, key: Any) -> dict[str, Any] | None:
        """The fields of the open block with this key."""
        block = self._open.get(_hashable(key))
        return block.fields if block else None

    def apply(self, change: tuple[Any, ...], line: int, out: list[Finding]) -> None:
        _, key, opens, closes, identity, append, whole, tool, fields = change
        key, identity = _hashable(key), _hashable(identity)
        block = self._open.get(key)
        if block and identity is not None and block.identity not in (None, identity):
            self._end(key, closed=True)
            block = None
        if block is None:
            if not opens:
                return
            self.opened += 1
            block = self._open[key] = _Block(line)
        if identity is not None:
            block.identity = identity
        if type(tool) is str and tool in self._tools:
            block.tool = tool
        elif type(tool) is str and len(block.tool_pieces) <= MAX_FIELD_CHARACTERS:
            block.tool_pieces += tool[: MAX_FIELD_CHARACTERS + 1]
        for name, value in fields.items():
            if value is not None and type(value) not in (list, dict):
                block.fields[name] = value[:MAX_FIELD_CHARACTERS] if type(value) is str else value
        if (append or whole is not None) and not block.is_too_large:
            self._add_text(block, append, whole, out)
        if closes:
            self._end(key, closed=True)
        elif len(self._open) > MAX_OPEN_BLOCKS:
            self._drop_oldest(out)

    def end_all(self) -> None:
        for key in list(self._open):
            self._end(key, closed=False)
        self._has_overflowed = False

    def check_ended(self, facts: dict[str, Any], segment: Summary, run: Any) -> list[Finding]:
        """Run the rules on the blocks that wait. A finding has the line where its block opened."""
        ended, self._ended, self._ended_bytes = self._ended, [], 0
        findings: list[Finding] = []
        for block in map(self._described, ended):
            out: list[Finding] = []
            scope = (facts, segment, run, out, block)
            for when, template, once in self.type.rules:
                if not (once and template.code in run.codes) and when(*scope):
                    out.append(template.finding(*scope))
                    run.codes.add(template.code)
            findings += [each._replace(line=block["line"]) for each in out]
        return findings

    def _add_text(self, block: _Block, append: Any, whole: Any, out: list[Finding]) -> None:
        before = block.size
        if type(append) is str:
            block.joined += append.encode()
        if whole is not None:
            block.whole_was_text = type(whole) is str
            text = whole if type(whole) is str else json.dumps(whole, ensure_ascii=False)
            block.whole = text.encode()
        self._open_bytes += block.size - before
        if self._open_bytes > self._max_bytes:
            self._open_bytes -= block.size
            block.joined, block.whole, block.is_too_large = bytearray(), b"", True
            out.append(
                _past_limit(
                    f"the open {self.type.name} blocks hold over {self._max_bytes:,} bytes "
                    f"(--max-message-bytes), so the text of the one from line "
                    f"{block.fields['line']} is not checked"
                )
            )

    def _end(self, key: Any, *, closed: bool) -> None:
        block = self._open.pop(key)
        self._open_bytes -= block.size
        if self.type.rules:
            block.fields["closed"] = closed
            block.fields["unoffered"] = self._is_unoffered(block)
            self._ended.append(block)
            self._ended_bytes += block.size

    def _is_unoffered(self, block: _Block) -> bool:
        is_unknown = block.tool_pieces and not block.tool and block.tool_pieces not in self._tools
        return bool(is_unknown) and self._tools.get(OTHER_TOOLS) == b"false"

    def _drop_oldest(self, out: list[Finding]) -> None:
        self._open_bytes -= self._open.pop(next(iter(self._open))).size
        if not self._has_overflowed:
            self._has_overflowed = True
            problem = f"over {MAX_OPEN_BLOCKS:,} {self.type.name} blocks are open"
            out.append(_past_limit(f"{problem}, so the oldest are dropped unchecked"))

    def _described(self, block: _Block) -> dict[str, Any]:
        if block.is_too_large:
            return block.fields
        joined, whole = bytes(block.joined), block.whole
        given = joined if joined.strip() else whole if whole.strip() else b""
        raw = given or self.type.default or joined
        described = block.fields | {"text": raw.decode(), "incomplete": not given}
        restated = whole if block.whole_was_text and joined else b""
        if not self.type.is_json:
            return described | {"differs": bool(restated) and restated != joined}
        value = _parsed(raw)
        if type(value) is Finding:
            is_cut = value.code == "truncated_json" or not given
            return described | {"fault": value.message, "incomplete": is_cut}
        differs = bool(restated and given) and restated != raw and _parsed(restated) != value
        fault = self._schema_fault(block, value, len(raw))
        return described | {"value": value, "differs": differs, "fault": fault}

    def _schema_fault(self, block: _Block, value: Any, size: int) -> str | None:
        schema = tool_schema(self._tools[block.tool]) if block.tool else self.type.schema
        faults = rejections.schema_faults(schema, value, (), size) if schema else []
        named = [f"{each.path or '/'}: {each.message}" for each in faults[:_MAX_FAULTS_NAMED]]
        return "; ".join(named + ["and more"] * (len(faults) > len(named))) or None


def _parsed(raw: bytes) -> Any:
    _, _, value, non_finite, _ = next(parse_each([(0, raw)]))
    for number in non_finite:
        return Finding("non_finite", "error", "", f"not JSON: it holds {number.spelling}")
    return value


def _hashable(key: Any) -> Any:
    if type(key) is list and len(key) <= 8:
        return tuple(None if each is None else compact_key(each) for each in key)
    return None if key is None else compact_key(key)


def _past_limit(message: str) -> Finding:
    return Finding("limit_exceeded", "error", "", message)
