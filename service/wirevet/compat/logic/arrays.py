"""Finding an array that satisfies constraints."""

from collections import deque
from collections.abc import Iterator
from itertools import combinations, islice
from typing import Any

from wirevet.compat.logic.facts import Constraints, Find, Solution, best, doubt_in, regions
from wirevet.compat.logic.formula import FALSE, TRUE, Formula, all_of, among, any_of

_MAX_ITEMS = 20_000
_TRIES = 20

_Pinned = dict[int, Formula]


def find_array(facts: Constraints, find: Find) -> Solution | None:
    search = _ArraySearch(facts, find)
    if search.least > search.most:
        return None
    if search.least > _MAX_ITEMS:
        return Solution([], f"a counterexample would need {search.least:,} items")
    if facts.asserted("repeats"):
        return search.with_repeat()
    return search.distinct() if facts.denied("repeats") else search.plain({})


class _ArraySearch:
    def __init__(self, facts: Constraints, find: Find) -> None:
        self._find = find
        present = facts.asserted("item")
        self._at = present + [(index, ~value) for index, value in facts.denied("item")]
        self._from = [(start, ~value) for start, value, n in facts.denied("count") if n == 1]
        self._counts: list[tuple[Any, ...]] = [(*each, True) for each in facts.asserted("count")]
        self._counts += [(*each, False) for each in facts.denied("count") if each[2] > 1]
        least, self.most = facts.sizes()
        ends = [index + 1 for index, _ in present]
        self.least: int = max([least, *ends, *(s + n for s, _, n in facts.asserted("count"))])
        starts = [each[0] for each in (*self._from, *self._counts)]
        self._alike_from: int = max([0, *starts, *(index + 1 for index, _ in self._at)])

    def plain(self, pinned: _Pinned) -> Solution | None:
        plan = next(self._plans(pinned), None)
        if plan is None:
            return None
        items = [example for each in plan if (example := self._find(each))]
        return Solution([each.value for each in items], doubt_in(items))

    def with_repeat(self) -> Solution | None:
        def repeating(first: int, second: int) -> Solution | None:
            shared = self._demand(first) & self._demand(second)
            tests = [value for _, value, _, _ in self._counts]
            return best(
                Solution([], value.doubt)
                if value.doubt
                else self.plain(dict.fromkeys((first, second), among([value.value])))
                for region, _ in regions(shared, tests, self._find)
                if (value := self._find(region))
            )

        pairs = combinations(range(int(min(self._alike_from + 2, self.most))), 2)
        return best(repeating(*pair) for pair in pairs)

    def distinct(self) -> Solution | None:
        guess = None
        for plan in islice(self._plans({}), _TRIES):
            for order in (1, -1):
                if (items := self._differing(plan[::order])) is not None:
                    return Solution([each.value for each in items[::order]], doubt_in(items))
            guess = Solution([], "no array of distinct items was found")
        if guess:
            anywhere = any_of(self._demand(index) for index in range(self._alike_from + 1))
            if self._differing([anywhere] * self.least) is None:
                return None  # there are fewer values than places
        return guess

    def _differing(self, plan: list[Formula]) -> list[Solution] | None:
        items: list[Solution] = []
        for demand in plan:
            taken = among(each.value for each in items if not each.doubt)
            if not (example := self._find(demand & ~taken)):
                return None
            items.append(example)
        return items

    def _demand(self, index: int) -> Formula:
        own = [value for at, value in self._at if at == index]
        return all_of([*own, *(value for start, value in self._from if start <= index)])

    def _plans(self, pinned: _Pinned) -> Iterator[list[Formula]]:
        """What each item must satisfy for the counts to come out right; the shortest first."""
        least = max([self.least, *(index + 1 for index in pinned)])
        horizon = max(least, self._alike_from)
        queue: deque[tuple[list[Formula], tuple[int, ...]]] = deque()
        queue.append(([], (0,) * len(self._counts)))
        seen = set()
        while queue:
            plan, tallies = queue.popleft()
            index = len(plan)
            counts = list(zip(tallies, self._counts, strict=True))
            if any(tally == n and not wanted for tally, (_, _, n, wanted) in counts):
                continue
            if index >= least and all(tally == n for tally, (_, _, n, wanted) in counts if wanted):
                yield plan
            if index == self.most:
                continue
            demand = self._demand(index) & pinned.get(index, TRUE)
            tests = [v if s <= index and tally < n else FALSE for tally, (s, v, n, _) in counts]
            for region, results in regions(demand, tests, self._find):
                after = tuple(map(sum, zip(tallies, results, strict=True)))
                if (key := (min(index + 1, horizon), after)) not in seen:
                    seen.add(key)
                    queue.append(([*plan, region], after))
