"""JSON as an input format."""

from wirevet.inputs.base import FormatReader, ReadOptions
from wirevet.inputs.frames import Frame
from wirevet.inputs.json.framing import Framer
from wirevet.inputs.json.parsing import parse_each


class JsonReader(FormatReader):
    needs_context = False
    parse = staticmethod(parse_each)  # the function itself, by which the validator knows JSON

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._framer = Framer(options.max_bytes, split_arrays=options.split_arrays)

    @property
    def has_documents(self) -> bool:
        return self._framer.has_documents

    @property
    def undecided_bytes(self) -> int:
        return self._framer.undecided_bytes

    def feed(self, data: bytes) -> list[Frame]:
        return self._framer.feed(data)

    def finish(self) -> list[Frame]:
        return self._framer.finish()

    def skip(self, lines: bytes) -> int | None:
        return self._framer.skip(lines)
