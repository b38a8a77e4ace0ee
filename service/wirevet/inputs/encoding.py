"""Reading a byte order mark, so that everything after this point is UTF-8."""

import codecs

_MARKS = {codecs.BOM_UTF8: None, codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class Decoder:
    def __init__(self) -> None:
        self._head: bytes | None = b""
        self._utf16: codecs.IncrementalDecoder | None = None

    @property
    def changes_nothing(self) -> bool:
        return self._head is None and not self._utf16

    def feed(self, data: bytes) -> bytes:
        if self._head is not None:
            data = self._head = self._head + data
            if any(mark.startswith(data) and mark != data for mark in _MARKS):
                return b""
            self._head = None
            for mark, encoding in _MARKS.items():
                if data.startswith(mark):
                    data = data.removeprefix(mark)
                    # Half a surrogate pair becomes bad UTF-8, so that only its line is rejected.
                    if encoding:
                        self._utf16 = codecs.getincrementaldecoder(encoding)("surrogatepass")
                    break
        return self._utf16.decode(data).encode("utf-8", "surrogatepass") if self._utf16 else data

    def finish(self) -> bytes:
        """Whatever is left; a character cut in two is left as the start of a UTF-8 one."""
        if self._utf16:
            return b"\xe2" if self._utf16.getstate()[0] else b""
        return self._head or b""
