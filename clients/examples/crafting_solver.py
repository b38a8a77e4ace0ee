"""An A* crafting planner that reports the health of each search.

Its heuristic counts the items missing from the goal's own recipe. That guides it to a wooden
pickaxe, but iron is many recipes away, so most states look alike and the search hits its node cap.
"""

import argparse
import heapq
import itertools
import json
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from wirevet_client import Client, ClientError, SearchHealthAccumulator

MAX_NODES = 5_000
GOALS = ("wooden_pickaxe", "iron_pickaxe")


class Recipe(NamedTuple):
    yields: int
    uses: dict[str, int]
    tool: str | None = None


RECIPES = {
    "log": Recipe(1, {}),
    "plank": Recipe(4, {"log": 1}),
    "stick": Recipe(4, {"plank": 2}),
    "table": Recipe(1, {"plank": 4}),
    "wooden_pickaxe": Recipe(1, {"plank": 3, "stick": 2}, "table"),
    "wooden_axe": Recipe(1, {"plank": 3, "stick": 2}, "table"),
    "wooden_shovel": Recipe(1, {"plank": 1, "stick": 2}, "table"),
    "bowl": Recipe(4, {"plank": 3}, "table"),
    "cobblestone": Recipe(1, {}, "wooden_pickaxe"),
    "coal": Recipe(1, {}, "wooden_pickaxe"),
    "torch": Recipe(4, {"coal": 1, "stick": 1}),
    "stone_pickaxe": Recipe(1, {"cobblestone": 3, "stick": 2}, "table"),
    "furnace": Recipe(1, {"cobblestone": 8}, "table"),
    "iron_ore": Recipe(1, {}, "stone_pickaxe"),
    "iron_ingot": Recipe(1, {"iron_ore": 1, "coal": 1}, "furnace"),
    "iron_pickaxe": Recipe(1, {"iron_ingot": 3, "stick": 2}, "table"),
}

Inventory = frozenset[tuple[str, int]]


def successors(held: Counter[str]) -> Iterator[tuple[str, Counter[str]]]:
    for item, recipe in RECIPES.items():
        cost = Counter(recipe.uses)
        if cost <= held and (recipe.tool is None or held[recipe.tool]):
            yield item, held - cost + Counter({item: recipe.yields})


def estimate(held: Counter[str], goal: str) -> int:
    """The last step, plus one for each item that it still lacks."""
    if held[goal]:
        return 0
    recipe = RECIPES[goal]
    lacks_tool = recipe.tool is not None and not held[recipe.tool]
    return 1 + (Counter(recipe.uses) - held).total() + lacks_tool


def search(goal: str, health: SearchHealthAccumulator) -> tuple[str, list[str]]:
    """Returns why the search ended, and the plan if it found one."""
    arrival = itertools.count()
    start: Counter[str] = Counter()
    first_h = estimate(start, goal)
    frontier: list[tuple[int, int, int, Counter[str], list[str]]]
    frontier = [(first_h, first_h, next(arrival), start, [])]
    seen: set[Inventory] = {frozenset()}
    while frontier:
        if health.nodes_expanded == MAX_NODES:
            return "max_nodes", []
        _, h, _, held, plan = heapq.heappop(frontier)
        children = [] if held[goal] else list(successors(held))
        for item, child in children:
            # Every way to an inventory takes the same steps, so the first one is as good as any.
            if (inventory := frozenset(child.items())) not in seen:
                seen.add(inventory)
                child_h = estimate(child, goal)
                child_f = len(plan) + 1 + child_h
                heapq.heappush(frontier, (child_f, child_h, next(arrival), child, [*plan, item]))
        health.record_expansion(
            g=len(plan), h=h, successors=len(children), frontier_size=len(frontier)
        )
        if held[goal]:
            return "goal_found", plan
    return "frontier_exhausted", []


def solve(goal: str) -> dict[str, Any]:
    """Searches, and returns the `complete` message."""
    health = SearchHealthAccumulator()
    reason, plan = search(goal, health)
    return {
        "type": "complete",
        "domain": "crafting",
        "solved": reason == "goal_found",
        "metrics": {"planId": goal, "steps": plan, "searchHealth": health.finish(reason)},
    }


def report(client: Client) -> None:
    for goal in GOALS:
        message = solve(goal)
        verdict = client.validate(message)
        metrics = message["metrics"]
        outcome = f"a plan of {len(metrics['steps'])} steps" if message["solved"] else "no plan"
        nodes = metrics["searchHealth"]["nodesExpanded"]
        print(f"{goal}: {outcome} after {nodes:,} nodes, {verdict.status}")
        for finding in verdict.findings:
            print(f"  {finding.severity} {finding.code}: {finding.message}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", metavar="HOST:PORT", help="without it, print JSON Lines")
    parser.add_argument("--source", default="crafting-solver")
    args = parser.parse_args()
    if args.server is None:
        for goal in GOALS:
            print(json.dumps(solve(goal)))
        return
    try:
        with Client(args.server, source=args.source, contract="solver.complete") as client:
            report(client)
    except ClientError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
