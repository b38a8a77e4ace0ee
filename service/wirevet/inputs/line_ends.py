"""Line ends as every system writes them."""

import re

_LINE_END = re.compile(rb"\r*+\n|\r++")


class LineEnds:
    """Makes a line feed of every line end: CRLF, CR CR LF, and CR alone."""

    def __init__(self) -> None:
        self._after_return = False

    def feed(self, data: bytes) -> bytes:
        if self._after_return:
            if not (data := data.lstrip(b"\r")):
                return b""
            data = data.removeprefix(b"\n")
        self._after_return = data.endswith(b"\r")
        data = data.replace(b"\r\n", b"\n")  # far faster than the pattern
        return _LINE_END.sub(b"\n", data) if b"\r" in data else data
