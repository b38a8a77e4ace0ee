"""Plain text as an input format, for contracts that say `input = "text"`."""

from collections.abc import Iterator, Sequence

from wirevet.inputs.base import FormatReader, ReadOptions
from wirevet.inputs.frames import Frame, Parsed, Payload
from wirevet.inputs.json.parsing import parse_each
from wirevet.inputs.lines import LineSplitter


class TextReader(FormatReader):
    needs_context = False

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._lines = LineSplitter(1, options.max_bytes)

    def feed(self, data: bytes) -> list[Frame]:
        return self._lines.feed(data)

    def finish(self) -> list[Frame]:
        return self._lines.finish()

    def parse(self, frames: Sequence[Frame]) -> Iterator[Parsed]:
        """Each line becomes `{"text": ...}`, with `json` too if the line is a JSON object."""
        for line, body in frames:
            raw, metadata = body[:2] if isinstance(body, Payload) else (body, None)
            if not isinstance(raw, bytes):
                yield line, b"", raw, (), None
                continue
            message: dict[str, object] = {"text": raw.decode("utf-8-sig", "replace").rstrip("\r\n")}
            if raw.lstrip().startswith(b"{"):
                _, _, value, non_finite, _ = next(parse_each([(line, raw)]))
                if type(value) is dict and not non_finite:
                    message["json"] = value
            yield line, raw, message, (), metadata
