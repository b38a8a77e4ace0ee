"""Finding the faults of an invalid value, at a cost that its size bounds.

The validator's own list of errors holds those of every branch of every union, which is exponential
in a recursive schema. Its yes or no is cheap, so the search asks only for that: it follows the
subschemas that say no, and visits each pair of a subschema and a place once.
"""

from collections.abc import Generator, Iterable
from itertools import islice
from typing import Any, TypeVar

from wirevet.contracts.schema.faults import MAX_FAULTS, Fault, Path
from wirevet.contracts.schema.subschemas import Subschema
from wirevet.contracts.schema.unions import Branch, form_names, intended

T = TypeVar("T")
Visit = tuple[Subschema, Any, Path]
# A step yields the visits that it needs, and is sent their faults. So the search keeps its own
# stack: a recursive schema nests deeper than Python's calls go.
Step = Generator[Visit, list[Fault], T]

_ENOUGH = 2 * MAX_FAULTS  # some will turn out to be the same fault
_THOROUGH_VISITS = 20_000  # after which one fault of each array or map will do
_WEIGHED_FROM_DEPTH = 3
_BULKY = 1_000


class Search:
    """One message's faults. It explains a rejection, and has no say in the verdict."""

    def __init__(self) -> None:
        self._found: dict[tuple[Subschema, Path], list[Fault]] = {}
        self._enough = _ENOUGH
        self._weighed: set[Path] = set()
        # The ids of the values that make up most of their parent. To ask the validator about these
        # at every level would multiply the cost by the depth, so they are visited without asking.
        self._bulky: set[int] = set()

    def faults(self, schema: Subschema, value: Any) -> list[Fault]:
        stack: list[tuple[Visit, Step[list[Fault]]]]
        stack = [((schema, value, ()), self._visit(schema, value, ()))]
        answer: Any = None
        while stack:
            try:
                schema, value, path = visit = stack[-1][1].send(answer)
            except StopIteration as done:
                (schema, value, path), _ = stack.pop()
                is_known_to_fail = id(value) not in self._bulky
                unexplained = [Fault("schema", path, value)] if is_known_to_fail else []
                answer = self._found[schema, path] = done.value or unexplained
                continue
            if schema.is_leaf:
                answer = _own_faults(schema, value, path)
            elif (answer := self._found.get((schema, path))) is None:
                self._found[schema, path] = []  # a reference may lead back here
                stack.append((visit, self._visit(*visit)))
                if len(self._found) > _THOROUGH_VISITS:
                    self._enough = 1
                if len(path) == _WEIGHED_FROM_DEPTH and path not in self._weighed:
                    self._weighed.add(path)
                    _weigh(value, self._bulky)
        return list(answer)

    def _is_suspect(self, schema: Subschema, value: Any) -> bool:
        return id(value) in self._bulky or not schema.holds(value)

    def _holds(self, schema: Subschema, value: Any, path: Path) -> Step[bool]:
        if id(value) in self._bulky:
            return not (yield schema, value, path)
        return schema.holds(value)

    def _matching(self, branches: list[Subschema], value: Any, path: Path) -> Step[list[Subschema]]:
        matching, is_bulky = [], id(value) in self._bulky
        for branch in branches:
            if not (yield branch, value, path) if is_bulky else branch.holds(value):
                matching.append(branch)
        return matching

    def _visit(self, schema: Subschema, value: Any, path: Path) -> Step[list[Fault]]:
        keywords, faults = schema.keywords, _own_faults(schema, value, path)
        if type(value) is dict:
            faults += yield from self._fields(schema, value, path)
        elif type(value) is list:
            faults += yield from self._items(schema, value, path)
        if not schema.is_plain:
            faults += yield from self._in_place(schema, value, path)
            if "unevaluatedProperties" in keywords and type(value) is dict:
                faults += yield from self._unevaluated_fields(schema, value, path)
            if "unevaluatedItems" in keywords and type(value) is list:
                faults += yield from self._unevaluated_items(schema, value, path)
            faults = list({(f.keyword, f.path, id(f.demand)): f for f in faults}.values())
        if len(faults) > _ENOUGH:
            faults[_ENOUGH:] = [faults[_ENOUGH]._replace(keyword="more")]
        return faults

    def _in_place(self, schema: Subschema, value: Any, path: Path) -> Step[list[Fault]]:
        faults: list[Fault] = []
        for each in (yield from self._applying(schema, value, path)):
            if self._is_suspect(each, value):
                faults += yield each, value, path
        if "not" in schema.keywords and (yield from self._holds(schema.child("not"), value, path)):
            faults.append(Fault("not", path, value, schema.keywords["not"]))
        for keyword, branches in schema.unions.items():
            matching = yield from self._matching(branches, value, path)
            if len(matching) > 1 and keyword == "oneOf":
                faults.append(Fault("oneOf", path, value, form_names(matching, branches)))
            elif not matching:
                failed = []
                for each in branches:
                    if found := (yield each, value, path):
                        failed.append(Branch(each.shape, found))
                faults += intended(failed, value, path) if failed else []
        return faults

    def _applying(self, schema: Subschema, value: Any, path: Path) -> Step[list[Subschema]]:
        """The subschemas that this very value must match as well."""
        keywords, applying = schema.keywords, list(schema.always)
        if "if" in keywords:
            holds = yield from self._holds(schema.child("if"), value, path)
            if (outcome := "then" if holds else "else") in keywords:
                applying.append(schema.child(outcome))
        for name, demand in schema.dependents if type(value) is dict else ():
            if name in value and not isinstance(demand, list):
                applying.append(demand)
        return applying

    def _fields(self, schema: Subschema, value: dict[str, Any], path: Path) -> Step[list[Fault]]:
        keywords = schema.keywords
        required = keywords.get("required", [])
        for name, demand in schema.dependents:
            if name in value and isinstance(demand, list):
                required = required + demand
        faults = [Fault("required", (*path, key), value) for key in required if key not in value]

        # Declared fields are few, and one may be a union's tag, so none is left out.
        declared, fields, bulky = schema.properties, schema.fields, self._bulky
        for key, item in value.items():
            if key in declared and (id(item) in bulky or not fields[key].holds(item)):
                faults += yield fields[key], item, (*path, key)
        for matches, child in schema.patterns:
            faults += yield from self._members(child, value, filter(matches, value), path)
        if "additionalProperties" in keywords:
            others = (key for key in value if not schema.declares(key))
            faults += yield from self._others(schema, "additionalProperties", value, others, path)
        if "propertyNames" in keywords:
            allowed = schema.child("propertyNames").holds
            refused = islice((key for key in value if not allowed(key)), _ENOUGH)
            faults += [Fault("propertyNames", (*path, key), value) for key in refused]
        return faults

    def _others(
        self, schema: Subschema, keyword: str, value: Any, keys: Iterable[str], path: Path
    ) -> Step[list[Fault]]:
        if schema.keywords[keyword] is False:
            return [Fault(keyword, (*path, key), value) for key in islice(keys, _ENOUGH)]
        return (yield from self._members(schema.child(keyword), value, keys, path))

    def _members(
        self, schema: Subschema, holder: Any, keys: Iterable[str | int], path: Path
    ) -> Step[list[Fault]]:
        """Fields or items that share a subschema. There may be millions."""
        faults: list[Fault] = []
        holds, bulky = schema.holds, self._bulky
        for key in keys:
            member = holder[key]
            if id(member) in bulky or not holds(member):
                if len(faults) >= self._enough and id(member) not in bulky:
                    return [*faults, Fault("more", (*path, key), None)]
                faults += yield schema, member, (*path, key)
        return faults

    def _items(self, schema: Subschema, value: list[Any], path: Path) -> Step[list[Fault]]:
        faults: list[Fault] = []
        keywords, (leading, rest) = schema.keywords, schema.items
        for index, (child, item) in enumerate(zip(leading, value, strict=False)):
            if self._is_suspect(child, item):
                faults += yield child, item, (*path, index)
        if rest and rest.contents is False and leading and len(value) > len(leading):
            faults.append(Fault("maxItems", path, value, len(leading)))
        elif rest:
            faults += yield from self._members(rest, value, range(len(leading), len(value)), path)
        if "contains" in keywords:
            found = len((yield from self._contained(schema, value, path)))
            if found < keywords.get("minContains", 1):
                name = "minContains" if "minContains" in keywords else "contains"
                faults.append(Fault(name, path, value, keywords[name]))
            elif found > keywords.get("maxContains", found):
                faults.append(Fault("maxContains", path, value, keywords["maxContains"]))
        return faults

    def _contained(self, schema: Subschema, value: list[Any], path: Path) -> Step[set[int]]:
        kind, indexes = schema.child("contains"), set()
        for index, item in enumerate(value):
            is_bulky = id(item) in self._bulky
            if not (yield kind, item, (*path, index)) if is_bulky else kind.holds(item):
                indexes.add(index)
        return indexes

    def _evaluating(
        self, schema: Subschema, value: Any, path: Path
    ) -> Step[tuple[list[Subschema], list[Subschema]]]:
        """The subschemas that account for fields and items, and the branches that did not match.

        One that the value must match counts even if it fails: its own faults say why.
        """
        counted, unmatched = [schema], []
        for each in counted:
            inner = yield from self._applying(each, value, path)
            if "if" in each.keywords:
                inner += yield from self._matching([each.child("if")], value, path)
            for branches in each.unions.values():
                inner += (yield from self._matching(branches, value, path)) or branches
                unmatched += [branch for branch in branches if branch not in inner]
            counted += [new for new in dict.fromkeys(inner) if new not in counted]
        return counted, unmatched

    def _unevaluated_fields(
        self, schema: Subschema, value: dict[str, Any], path: Path
    ) -> Step[list[Fault]]:
        counted, unmatched = yield from self._evaluating(schema, value, path)
        if any("additionalProperties" in each.keywords for each in counted) or any(
            "unevaluatedProperties" in each.keywords for each in counted[1:]
        ):
            return []
        keys = (key for key in value if not any(each.declares(key) for each in counted))
        faults = yield from self._others(schema, "unevaluatedProperties", value, keys, path)
        # A field is also left over when a fault of its own spoils the branch that declares it.
        for branch in unmatched if faults else ():
            left = {f.path for f in faults if f.keyword == "unevaluatedProperties"}
            own = left.intersection((*path, name) for name in branch.shape.names)
            spoilt = (yield branch, value, path) if own else []
            if spoilt and all(f.path[: len(path) + 1] in own for f in spoilt):
                faults = [f for f in faults if f.path not in own] + spoilt
        return faults

    def _unevaluated_items(
        self, schema: Subschema, value: list[Any], path: Path
    ) -> Step[list[Fault]]:
        counted, _ = yield from self._evaluating(schema, value, path)
        if any(each.items[1] for each in counted) or any(
            "unevaluatedItems" in each.keywords for each in counted[1:]
        ):
            return []
        contained: set[int] = set()
        for each in counted:
            if "contains" in each.keywords:
                contained |= yield from self._contained(each, value, path)
        rest = range(max(len(each.items[0]) for each in counted), len(value))
        left = (index for index in rest if index not in contained)
        return (yield from self._members(schema.child("unevaluatedItems"), value, left, path))


def _weigh(value: Any, bulky: set[int]) -> int:
    """Roughly the work of validating `value`. Adds the containers that are most of their parent."""
    if type(value) is str:
        return 1 + len(value) // 100
    if type(value) is not dict and type(value) is not list:
        return 1
    total, most, heaviest = 1, _BULKY, None
    for member in value.values() if type(value) is dict else value:
        weight = _weigh(member, bulky)
        total += weight
        if weight > most and type(member) is not str:
            most, heaviest = weight, member
    if heaviest is not None and 2 * most > total:
        bulky.add(id(heaviest))
    return total


def _own_faults(schema: Subschema, value: Any, path: Path) -> list[Fault]:
    if schema.contents is False:
        return [Fault("false", path, value)]
    return [
        _assertion(name, schema.keywords, value, path)
        for name, check in schema.assertions
        if not check(value)
    ]


def _assertion(name: str, keywords: dict[str, Any], value: Any, path: Path) -> Fault:
    demand = keywords[name]
    if name == "const":
        name, demand = "enum", [demand]
    elif name == "type" and isinstance(demand, str):
        demand = [demand]
    elif keywords.get(exclusive := f"exclusive{name.title()}") is True:  # draft 4
        name = exclusive
    return Fault(name, path, value, demand)
