"""The parts of a starter's contract.toml, each with a comment on what to look over."""

import keyword
from collections.abc import Iterable, Iterator
from typing import Any

from wirevet.authoring.infer.profile import NON_FINITE, Profile
from wirevet.authoring.toml_text import comment, setting
from wirevet.text.names import is_data, tag_rank
from wirevet.text.pointers import pointer
from wirevet.text.quoting import excerpt

_DETECTING_KEYS = 4
_DETECTING_TAGS = 30
_GUESSES = {
    "enum": "Enums, which reject any value that was not seen",
    "integer": "Integers, which reject a value such as 0.5",
    "map": "Maps, whose keys are free but whose values must all be alike",
    "few": "Seen in few messages, so too much may be required of them",
    "repeats": "Few values that repeat, left open because they may be names",
    "mixed": "Seen with several types, which may be a fault of the producer",
    "null": "Only ever null, so any type passes",
    "nan": "Seen as NaN or Infinity, so their schemas are empty",
}


def review_notes(
    guesses: dict[str, set[tuple[str, ...]]], limit: int | None = None
) -> Iterator[str]:
    for kind, title in _GUESSES.items():
        if places := [excerpt(pointer(path) or "the message") for path in sorted(guesses[kind])]:
            rest = len(places) - len(places[:limit])
            more = f" and {rest} more, listed in contract.toml" if rest else ""
            yield f"{title}: {', '.join(places[:limit])}{more}."


def detection(
    everything: Profile, detection_keys: list[str] | None, tags: dict[str, Any]
) -> list[str]:
    """`tags` holds the values of the discriminator, if there is one."""
    if not everything.kinds["object"]:
        note = "Only objects can be detected, so ask for this contract with --contract."
        return [comment(note), setting("detect", "not is_object(root)")]
    keys = [key for key in everything.constant_keys if not is_data(key) and key not in tags]
    tags = tags or _constant_tag(everything, keys)
    if not (tests := detecting_tests(tags, keys)):
        anything = (
            " or ".join(f"{key!r} in root" for key in detection_keys or ()) or "is_object(root)"
        )
        note = "The messages share no field. Narrow this, or it will claim other traffic too."
        return [comment(note), setting("detect", anything)]
    return detect_and_guess(tests)


def detecting_tests(tags: dict[str, Any], keys: list[str]) -> list[str]:
    # The longer a name, the less likely it is that other traffic has it too.
    keys = sorted((key for key in keys if key not in tags), key=len, reverse=True)
    tests = [_is_one_of(*each) for each in tags.items()] + [f"{key!r} in root" for key in keys]
    return tests[:_DETECTING_KEYS]


def detect_and_guess(tests: list[str]) -> list[str]:
    lines = [
        comment("This should hold for no other traffic."),
        setting("detect", " and ".join(tests)),
    ]
    if half := len(tests) // 2:
        halves = " or ".join(" and ".join(each) for each in (tests[:half], tests[half:]))
        note = "Still recognises a producer that has dropped one of those fields."
        lines += [comment(note), setting("guess", halves)]
    return lines


def _constant_tag(everything: Profile, keys: list[str]) -> dict[str, Any]:
    for key in (each for each in keys if "." not in each):
        seen = everything.fields[key]
        if tag_rank(key) == 2 and len(seen.values or ()) == 1 and set(+seen.kinds) == {"string"}:
            return {key: seen.values}
    return {}


def _is_one_of(key: str, tags: Iterable[str]) -> str:
    steps = key.split(".")
    is_name = all(s.isascii() and s.isidentifier() and not keyword.iskeyword(s) for s in steps)
    is_name &= steps[0] not in ("root", "true", "false", "null")
    field = key if is_name else "root" + "".join(f"[{step!r}]" for step in steps)
    first, *rest = tags
    if len(rest) >= _DETECTING_TAGS:
        return f"is_text({field})"
    return f"{field} in {[first, *rest]!r}" if rest else f"{field} == {first!r}"


def number_rules(everything: Profile, places: set[tuple[str, ...]]) -> Iterator[list[str]]:
    """Type rules for fields that may be NaN, which any schema keyword would reject."""
    for path in sorted(places):
        seen: Profile | None = everything
        for key in path:
            seen = seen and seen.fields.get(key)
        if not seen or "*" in path or set(+seen.kinds) - {"integer", "number", "null", NON_FINITE}:
            continue
        field = "root" + "".join(f"[{key!r}]" for key in path)
        name = excerpt(path[-1], 60).replace("{", "{{").replace("}", "}}")
        # Lint compares the first step of a path with the fields' names as they are spelt.
        is_escaped = pointer(path[:1]) != f"/{path[0]}" or not "".join(path).isprintable()
        yield [
            "[[rule]]",
            setting("code", "wrong_type"),
            setting("severity", "error"),
            setting("rejects", True),
            *([] if is_escaped else [setting("path", pointer(path))]),
            setting("when", f"{field} != null and not is_number({field})"),
            setting("message", f"{name} must be a number, NaN or null"),
        ]
