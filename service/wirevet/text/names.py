"""Heuristics that classify a key or a value by its name."""

import re
from collections.abc import Collection
from functools import lru_cache

from wirevet.text.secrets import mask_secrets, names_a_secret

_MAX_KEY_LENGTH = 120
_MAX_LABEL_LENGTH = 64

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_LABEL = re.compile(r"[A-Za-z][A-Za-z0-9_.:/ -]*")
_PLAIN_WORDS = re.compile(r"(?:(?:[A-Z]?[a-z]{1,16}+(?:[A-Z][a-z]{2,16}+)*|[A-Z]{1,16}+)[_.-]?)++")
_SERIAL = re.compile(r"\d{4}|(?:\d+[A-Za-z]+){3}")
_DATA_KEY = re.compile(r"^[\d/~]|\w@\w|://|[/\\].*[/\\.]|\d{4}|(?:\d+[a-f]+){3}|[-:]\d")
_VERSION = re.compile(r"v|ver|((schema|format|protocol|contract|message|msg|event) )?version")

_TAGS = "type kind event subtype op method action command cmd tag"
_SECRETS = "token secret secrets password passwd pwd passphrase credential credentials cookie auth"
_OPEN_ENDED = (
    "id ids uuid guid key keys hash sha name names user users username login author owner email "
    "customer account tenant session host hostname ip url uri path file dir cwd branch model "
    "version city country text message msg content title description summary comment note query "
    "prompt output input body delta by"
)
_CLOSED_SETS = (
    f"{_TAGS} state status level severity priority mode phase stage reason cause result "
    "outcome verdict decision direction side role category class tier plan format unit env "
    "environment strategy policy operation protocol scheme size color colour"
)
_STATES = (
    "ok okay success successful succeeded fail failed failure error warn warning info debug trace "
    "fatal critical pass passed skipped pending queued running started stopped finished done "
    "complete completed cancelled canceled timeout active inactive idle enabled disabled on off "
    "yes no true false none unknown auto manual open closed low medium high normal fast slow up "
    "down left right in out read write get put post delete create created update updated deleted "
    "small large red amber yellow green blue north south east west buy sell hit miss"
)
_INTEGER_NAMES = (
    "id count index idx seq sequence line port pid tokens bytes epoch attempt attempts retries"
)
_SERIAL_NAMES = (
    "id ids uid pid port seed hash nonce seq sequence serial number no index idx line offset "
    "position timestamp ts at date created epoch step tick episode iteration version"
)


@lru_cache(maxsize=4096)
def _words(key: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(key)) or ("",)


def can_be_written(key: str) -> bool:
    """Whether a key may appear in a contract: it is not too long, and not a secret."""
    return len(key) <= _MAX_KEY_LENGTH and mask_secrets(key) == key


def is_data(key: str) -> bool:
    """Whether a key is an id, a date or a path, rather than the name of a field."""
    return _DATA_KEY.search(key) is not None


def is_label(value: str) -> bool:
    """Whether a string could name a kind of message."""
    return len(value) <= _MAX_LABEL_LENGTH and _is_label(value)


@lru_cache(maxsize=4096)
def _is_label(value: str) -> bool:
    return bool(_LABEL.fullmatch(value)) and not _SERIAL.search(value) and can_be_written(value)


def is_plain_words(value: object) -> bool:
    """As in `goal_found`, `IN_PROGRESS` or `rateLimited`: no digits, spaces or random letters."""
    return isinstance(value, str) and len(value) <= 40 and bool(_PLAIN_WORDS.fullmatch(value))


def holds_secrets(key: str) -> bool:
    return names_a_secret(key) or not set(_words(key)).isdisjoint(_SECRETS.split())


def is_open_ended(key: str) -> bool:
    """Whether the field will take new values, however few were seen."""
    return holds_secrets(key) or _words(key)[-1] in _OPEN_ENDED.split()


def is_closed_set(key: str, values: Collection[str]) -> bool:
    """Whether values that repeat are a fixed vocabulary. Names of people and things repeat too."""
    if _words(key)[-1] in _CLOSED_SETS.split() or all(v.isupper() and "_" in v for v in values):
        return True
    return 2 * sum(value.lower() in _STATES.split() for value in values) >= len(values)


def tag_rank(key: str) -> int:
    """2 for `type`, 1 for `event_type` or `event_name`, 0 for a name that tags seldom have."""
    words = _words(key)
    if words[-1] == "name" and len(words) == 2:
        return int(words[0] in ("event", "type"))
    return 0 if words[-1] not in _TAGS.split() else 2 if len(words) == 1 else 1


def names_a_version(key: str) -> bool:
    return _VERSION.fullmatch(" ".join(_words(key))) is not None and not re.search(r"\d", key)


def names_a_serial_number(key: str) -> bool:
    """Whether a number identifies or dates something, and so measures nothing."""
    words = _words(key)
    return words[-1] in _SERIAL_NAMES.split() and "per" not in words


def names_a_whole_number(key: str) -> bool:
    words = _words(key)
    return words[-1] in _INTEGER_NAMES.split() or (len(words) > 1 and words[0] in ("n", "num"))
