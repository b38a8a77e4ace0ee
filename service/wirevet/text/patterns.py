"""Regular expressions that cost nothing until they are used."""

import re
from typing import Any, AnyStr, cast


class _LazyPattern:
    def __init__(self, pattern: Any, flags: int) -> None:
        self._arguments = (pattern, flags)

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, method := getattr(re.compile(*self._arguments), name))
        return method


def lazy_pattern(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """As `re.compile`, for one that most runs never need: compiling is a tenth of start-up."""
    return cast(re.Pattern[AnyStr], _LazyPattern(pattern, flags))
