"""Finding an object that satisfies constraints."""

from collections import defaultdict
from collections.abc import Iterator

from wirevet.compat.logic.facts import Constraints, Find, Solution, best, doubt_in, regions
from wirevet.compat.logic.formula import Formula, all_of, among, is_a, size
from wirevet.compat.logic.truth import holds

_MAX_FIELDS = 10_000

_Present = dict[str, list[Formula]]
"""The fields that the object has, each with what it must satisfy beyond the general demands."""


def find_object(facts: Constraints, find: Find) -> Solution | None:
    present: _Present = {}
    for name, value in facts.asserted("field"):
        present.setdefault(name, []).append(value)
    return _ObjectSearch(facts, find).place(facts.asserted("some_field"), present)


class _ObjectSearch:
    def __init__(self, facts: Constraints, find: Find) -> None:
        self._find = find
        self._least, self._most = facts.sizes()
        self._if_present = defaultdict(list)
        for name, value in facts.denied("field"):
            self._if_present[name].append(~value)
        self._for_all = [(names, ~value) for names, value in facts.denied("some_field")]
        tests = facts.denied("some_field") + facts.asserted("some_field")
        self._name_tests = list(dict.fromkeys(names for names, _ in tests))

    def place(self, wanted: list[tuple[Formula, ...]], present: _Present) -> Solution | None:
        """Try each field that could satisfy the next `some_field` constraint."""
        if len(present) > self._most or self._least > self._most:
            return None
        values = {}
        # The most constrained first: an impossible field then spares the search for the rest.
        for name in sorted(present, key=lambda name: -len(self._if_present.get(name, ()))):
            if not (value := self._value(name, present[name])):
                return None
            values[name] = value
        if not wanted:
            return self._fill({name: values[name] for name in present})
        (names, demand), rest = wanted[0], wanted[1:]
        return best(
            Solution({}, name.doubt)
            if name.doubt
            else self.place(rest, present | {name.value: [demand, *present.get(name.value, ())]})
            for name in self._names(names, list(present))
        )

    def _value(self, name: str, demands: list[Formula]) -> Solution | None:
        general = [value for names, value in self._for_all if holds(names, name)]
        return self._find(all_of([*demands, *self._if_present.get(name, ()), *general]))

    def _names(self, test: Formula, present: list[str]) -> Iterator[Solution]:
        """Candidate names: those in the constraints, and one for each class of other names."""
        known = list(dict.fromkeys([*present, *self._if_present]))
        yield from (Solution(name) for name in known if holds(test, name))
        unknown = all_of([is_a("string"), test, ~among(known)])
        for region, _ in regions(unknown, self._name_tests, self._find):
            if name := self._find(region & size("string", 1)) or self._find(region):
                yield name

    def _fill(self, values: dict[str, Solution]) -> Solution | None:
        if self._least > _MAX_FIELDS:
            return Solution({}, f"a counterexample would need {self._least:,} fields")
        while len(values) < self._least:
            for name in self._names(~among(values), list(values)):
                if name.doubt:
                    return Solution({}, name.doubt)
                if self._value(name.value, []):
                    break
            else:
                return None
            for suffix in ("", *range(self._least)):  # a search for each name would be slow
                similar = f"{name.value}{suffix}"
                if len(values) < self._least and (value := self._value(similar, [])):
                    values.setdefault(similar, value)
        fields = {name: each.value for name, each in values.items()}
        return Solution(fields, doubt_in(values.values()))
