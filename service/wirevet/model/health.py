"""Health: the level of each indicator, and of the whole."""

from typing import Literal

Level = Literal["green", "amber", "red", "unknown"]
