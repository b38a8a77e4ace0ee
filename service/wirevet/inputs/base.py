"""What every input format implements."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.selector import ContractSelector
from wirevet.inputs.frames import Frame, Parsed
from wirevet.model.verdicts import Finding


class ReadOptions(NamedTuple):
    selector: ContractSelector
    max_bytes: int
    """A larger message becomes the finding `frames.too_large`, and is never held whole."""
    split_arrays: bool = True
    format: str | None = None
    """The name of the format, if the caller knows it."""


class FormatReader(ABC):
    """Reads one input in one format: cuts its bytes into frames, and parses frames into messages.

    A format implements `feed`, `finish` and `parse`, and `recognises` if it can be detected. It
    gets UTF-8 without compression, must give the same frames wherever the bytes are cut, and never
    raises for bad input: a message that cannot be read becomes a `Finding`. It knows nothing of
    verdicts or health.
    """

    needs_context: ClassVar[bool] = True
    """False only if each line is one message, whatever the lines around it."""

    is_feed: ClassVar[bool] = False
    """Whether it carries everything: its messages stand alone, and unknown ones are no fault."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self.contract: CompiledContract | None = None
        """Set by a format that tells the contract itself, before any message is parsed."""
        self.findings: list[Finding] = []
        """Those about the input as a whole."""

    @property
    def has_documents(self) -> bool:
        """Whether its frames are JSON that may span lines of the input."""
        return False

    @property
    def undecided_bytes(self) -> int:
        """How much `feed` may parse at the next line end, to tell how the input is laid out."""
        return 0

    @classmethod
    def suits(cls, selector: ContractSelector) -> bool:
        """Whether to try detecting this format for these contracts."""
        return True

    def recognises(self, number: int, line: bytes) -> bool | None:
        """Whether the input is in this format, or None to be shown its next non-blank line.

        After True, `feed` gets the input from its first byte.
        """
        return False

    def recognises_json(self, head: bytes) -> bool | None:
        """Asked in place of `recognises` of an input that opens like JSON. None for more bytes."""
        return False

    def recognises_at_last(self, unread: bytes) -> bool:
        """The answer after None, when no more lines will be shown.

        `unread` is the start of a line that was too long to wait for, or else empty.
        """
        return False

    @abstractmethod
    def feed(self, data: bytes) -> list[Frame]:
        """The frames that these bytes complete."""

    @abstractmethod
    def finish(self) -> list[Frame]:
        """The frames that the end of the input completes."""

    @abstractmethod
    def parse(self, frames: Sequence[Frame]) -> Iterator[Parsed]:
        """Called with the frames in order, but in slices of any size."""

    def skip(self, lines: bytes) -> int | None:
        """If these bytes are whole JSON lines, pass over them and give the number of the first."""
        return None

    def why_empty(self) -> str:
        return "the input is empty: it holds no message"

    def why_unrecognised(self) -> str | None:
        return None

    def save(self) -> dict[str, Any] | None:
        """What `restore` needs to parse a quarantined frame again, as JSON.

        None if a frame parses as a JSON message does.
        """
        return None

    def restore(self, saved: dict[str, Any]) -> None:  # noqa: B027
        """Get ready to parse frames of the input that `saved` came from."""
