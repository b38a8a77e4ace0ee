"""JSON Pointers to a place in a message."""

from collections.abc import Iterable
from functools import lru_cache

from wirevet.text.secrets import mask_secrets


def pointer(path: Iterable[str | int]) -> str:
    return "".join(
        [f"/{pointer_step(step[:1000] if isinstance(step, str) else step)}" for step in path]
    )


@lru_cache(maxsize=1024)
def pointer_step(step: str | int) -> str:
    return mask_secrets(str(step)).replace("~", "~0").replace("/", "~1")


def steps_of(pointer: str) -> list[str]:
    """The keys and positions of a pointer, unescaped."""
    return [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]
