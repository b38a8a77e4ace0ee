"""The scalars and attribute values of OTLP's JSON encoding, as exporters really write them."""

import math
from typing import Any

from wirevet.inputs.otlp.records import Attributes, MalformedError
from wirevet.text.quoting import quote

_MAX_DEPTH = 90
_TYPE_NAMES = {dict: "an object", list: "an array", str: "a string", bool: "true or false"}


def member(holder: Any, key: str, kind: type) -> Any:
    """Null and absence both mean the empty value."""
    value = holder.get(key)
    if type(value) is kind:
        return value
    if value is None:
        return kind()
    raise MalformedError(f"{key} must be {_TYPE_NAMES[kind]}")


def objects(holder: Any, key: str) -> list[Any]:
    items: list[Any] = member(holder, key, list)
    if any(type(each) is not dict for each in items):
        raise MalformedError(f"{key} must hold only objects")
    return items


def integer(holder: Any, key: str) -> int:
    """64-bit integers are written as strings, or as numbers."""
    value = holder.get(key)
    if value is None:
        return 0
    try:
        if type(value) in (int, str) or (type(value) is float and value.is_integer()):
            number = int(value)
            if -(2**63) <= number < 2**64:
                return number
    except ValueError:
        pass
    raise MalformedError(f"{key} must be a 64-bit integer")


def double(holder: Any, key: str) -> float:
    """JavaScript writes NaN and the infinities as null, and others write them as strings."""
    value = holder[key]
    if value is None:
        return math.nan
    try:
        if type(value) in (float, int, str):
            return float(value)
    except (ValueError, OverflowError):
        pass
    raise MalformedError(f"{key} must be a number")


def enum(holder: Any, key: str, names: dict[str, int]) -> int:
    """OTLP wants a number, but protobuf's own JSON printers write the name."""
    value = holder.get(key)
    return names[value] if type(value) is str and value in names else integer(holder, key)


def attributes(holder: Any, key: str = "attributes", depth: int = 0) -> Attributes:
    found = {}
    for pair in member(holder, key, list):
        if type(pair) is not dict:
            raise MalformedError(f"{key} must hold only objects")
        name = member(pair, "key", str)
        try:
            found[name] = any_value(pair.get("value"), depth)
        except MalformedError as error:
            raise error if depth else MalformedError(f"in {quote(name)}, {error}") from None
    return found


def any_value(value: Any, depth: int = 0) -> Any:
    if type(value) is not dict:
        if value is None:
            return None
        raise MalformedError('a value must be an object, such as {"stringValue": "text"}')
    if value.get("stringValue") is not None:
        return member(value, "stringValue", str)
    if (whole := value.get("intValue")) is not None:
        # To JavaScript, every large double is an integer.
        is_large = type(whole) in (float, int) and abs(whole) >= 2**63
        return double(value, "intValue") if is_large else integer(value, "intValue")
    if value.get("boolValue") is not None:
        return member(value, "boolValue", bool)
    if depth >= _MAX_DEPTH:
        raise MalformedError(f"values are nested over {_MAX_DEPTH} deep")
    if value.get("kvlistValue") is not None:
        return attributes(member(value, "kvlistValue", dict), "values", depth + 1)
    if value.get("arrayValue") is not None:
        items = member(member(value, "arrayValue", dict), "values", list)
        return [any_value(each, depth + 1) for each in items]
    if value.get("bytesValue") is not None:
        return member(value, "bytesValue", str)
    return double(value, "doubleValue") if "doubleValue" in value else None
