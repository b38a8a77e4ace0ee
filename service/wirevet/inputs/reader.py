"""One input's bytes to frames and messages, in whichever format its first lines show."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from wirevet.contracts.selector import ContractSelector
from wirevet.inputs.base import FormatReader, ReadOptions
from wirevet.inputs.encoding import Decoder
from wirevet.inputs.formats import FORMATS
from wirevet.inputs.frames import Frame, Parsed, Payload, too_large
from wirevet.inputs.http_header import HeaderSkipper
from wirevet.inputs.line_ends import LineEnds
from wirevet.model.verdicts import Finding

_MOST_OPENING_LINES = 30
_MOST_OPENING_BYTES = 256 * 1024
_JSON_HEAD_BYTES = 256
_OPENS_LIKE_JSON = re.compile(rb"[ \t]*+[{\[]")
_NOT_DATA = {
    b"version https://git-lfs": "a Git LFS pointer, not the data; fetch that with `git lfs pull`",
    b"PK\x03\x04": "a workbook or a zip archive; save or unpack it as CSV or JSON",
    b"\xd0\xcf\x11\xe0": "a workbook; save it as CSV",
}


class Reader:
    """Holds back an input's first lines until a format recognises them, then hands over to it.

    The outcome depends on the bytes alone, never on where they were cut.
    """

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._name = options.format or _required_format(options.selector) or "json"
        self.format = FORMATS[self._name](options)
        """Until a format is detected, the one to fall back on."""
        self._detector: _FormatDetector | None = None
        self._detected = False
        self._not_data: str | None = None
        self._decoder = Decoder()
        self._header = None if self._name == "text" else HeaderSkipper()
        self._held: list[bytes] = []

    def feed(self, data: bytes) -> list[Frame]:
        return self._feed(self._decoder.feed(data), ended=False)

    def finish(self) -> list[Frame]:
        return self._feed(self._decoder.finish(), ended=True) + self.format.finish()

    def frames_of(self, messages: Iterable[bytes | Payload | Finding]) -> list[Frame]:
        """For messages that are cut apart already. They are numbered from 1."""
        frames: list[Frame] = []
        limit = self._options.max_bytes
        for position, message in enumerate(messages, 1):
            raw = message.raw if isinstance(message, Payload) else message
            is_large = isinstance(raw, bytes) and len(raw) > limit
            frames.append((position, too_large(len(raw), limit) if is_large else message))
        return frames

    def frames_of_lines(self, lines: Sequence[bytes | Finding]) -> list[Frame]:
        """For a whole input that comes as a list: of messages, or of the lines of a table."""
        texts = (e.removesuffix(b"\n") + b"\n" if isinstance(e, bytes) else b"\n" for e in lines)
        frames: list[Frame] = []
        for text in texts:
            frames += self.feed(text)
            if self._detected and not self.format.needs_context:
                break
        else:
            frames += self.finish()
        if self.format.needs_context:
            frames += [each for each in enumerate(lines, 1) if isinstance(each[1], Finding)]
            return sorted(frames, key=lambda frame: frame[0])
        self.format = FORMATS[self._name](self._options)  # without what it was fed above
        return [
            (line, raw)
            for line, raw in self.frames_of(lines)
            if not isinstance(raw, bytes) or raw.strip()
        ]

    def skip(self, lines: bytes) -> int | None:
        """As `FormatReader.skip`."""
        return self.format.skip(lines) if self._detected and self._decoder.changes_nothing else None

    def why_empty(self) -> str:
        return f"the input is {self._not_data}" if self._not_data else self.format.why_empty()

    def save(self) -> dict[str, Any] | None:
        """What `restore` needs to parse a quarantined frame again; None if it needs nothing."""
        saved = self.format.save()
        return None if saved is None else saved | {"format": self._name}

    def restore(self, saved: dict[str, Any]) -> None:
        self._name = saved.get("format", "table")  # store format 1 knew no other
        self.format, self._detected = FORMATS[self._name](self._options), True
        self.format.restore(saved)

    def _feed(self, data: bytes, *, ended: bool) -> list[Frame]:
        if not self._detected:
            data = self._header.feed(data, ended=ended) if self._header else data
            detector = self._detector = self._detector or self._new_detector()
            self._held.append(data)
            if not detector.feed(data, ended=ended):
                return []
            self._name, self.format = detector.found or (self._name, self.format)
            self._detected, self._not_data, self._detector = True, detector.not_data, None
            data, self._held = b"".join(self._held), []
        return [] if self._not_data else self.format.feed(data)

    def _new_detector(self) -> "_FormatDetector":
        options = self._options
        candidates = {self._name: self.format}
        if not (options.format or _required_format(options.selector)):
            candidates = {
                name: each(options)
                for name, each in FORMATS.items()
                if each.suits(options.selector)
            }
        return _FormatDetector(candidates, may_be_json=self._name == "json")


class _FormatDetector:
    """Shows the first lines of an input to the candidates, until one recognises it or none can."""

    def __init__(self, candidates: dict[str, FormatReader], *, may_be_json: bool) -> None:
        self.found: tuple[str, FormatReader] | None = None
        self.not_data: str | None = None
        """What the input is, if it is a file that people mistake for their data."""
        self._formats, self._candidates = candidates, dict(candidates)
        self._may_be_json = may_be_json
        self._line_ends = LineEnds()
        self._text = bytearray()
        self._start = self._number = self._shown = 0

    def feed(self, data: bytes, *, ended: bool) -> bool:
        """Returns whether detection is over."""
        text = self._text
        text += self._line_ends.feed(data)
        while self._shown < _MOST_OPENING_LINES and self._start < len(text):
            # Without waiting for the end of the line, which may be a whole document.
            if self._may_be_json and _OPENS_LIKE_JSON.match(text, self._start):
                return self._show_json(ended=ended)
            end = text.find(b"\n", self._start, _MOST_OPENING_BYTES)
            if end < 0 and len(text) >= _MOST_OPENING_BYTES:
                break
            if end < 0 and not ended:
                return False
            line = bytes(text[self._start : end if end >= 0 else None])
            self._start += len(line) + 1
            self._number += 1
            if line.strip() and self._show(line):
                return True
        if not ended and self._shown < _MOST_OPENING_LINES and len(text) < _MOST_OPENING_BYTES:
            return False
        has_shown_all = self._shown == _MOST_OPENING_LINES
        unread = b"" if has_shown_all else bytes(text[self._start : _MOST_OPENING_BYTES])
        candidates = self._candidates.items()
        self.found = next((e for e in candidates if e[1].recognises_at_last(unread)), None)
        return True

    def _show_json(self, *, ended: bool) -> bool:
        head = bytes(self._text[self._start : self._start + _JSON_HEAD_BYTES])
        for name, reader in self._formats.items():  # a stray line may have come first
            answer = reader.recognises_json(head)
            if answer is None and not ended and len(head) < _JSON_HEAD_BYTES:
                return False
            if answer:
                self.found = name, reader
                break
        return True

    def _show(self, line: bytes) -> bool:
        self._shown += 1
        if self._shown == 1:
            self.not_data = next((v for k, v in _NOT_DATA.items() if line.startswith(k)), None)
            if self.not_data:
                return True
        for name, reader in list(self._candidates.items()):
            answer = reader.recognises(self._number, line)
            if answer:
                self.found = name, reader
                return True
            if answer is False:
                del self._candidates[name]
        return not self._candidates


def _required_format(selector: ContractSelector) -> str | None:
    return "text" if selector.contract and selector.contract.reads_text else None


def read_json(pieces: Iterable[bytes], max_bytes: int) -> Iterator[Parsed]:
    """The JSON messages of an input, for tools that look at them without a contract."""
    reader = Reader(ReadOptions(ContractSelector(None), max_bytes))
    for piece in pieces:
        frames = reader.feed(piece)  # which may settle the format
        yield from reader.format.parse(frames)
    frames = reader.finish()
    yield from reader.format.parse(frames)
