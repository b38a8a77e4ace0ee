"""Plain text as messages, for contracts whose input is not JSON."""

from collections.abc import Iterator, Sequence

from wirevet.inputs.frames import Frame, Parsed
from wirevet.inputs.json.parsing import parse_each


def text_each(frames: Sequence[Frame]) -> Iterator[Parsed]:
    """Each line becomes `{"text": ...}`, with `json` too if the line is a JSON object."""
    for line, raw in frames:
        if not isinstance(raw, bytes):
            yield line, b"", raw, (), None
            continue
        message: dict[str, object] = {"text": raw.decode("utf-8-sig", "replace").rstrip("\r\n")}
        if raw.lstrip().startswith(b"{"):
            _, _, value, non_finite, _ = next(parse_each([(line, raw)]))
            if type(value) is dict and not non_finite:
                message["json"] = value
        yield line, raw, message, (), None
