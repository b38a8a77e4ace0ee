"""Three solvers that keep posting, with a fault that comes and goes. Their figures are made up.

Again and again, planner-2 gets a release that sends a count as a string, and then one that mends
it. planner-3 soon gets a release without the optional field `domain`, which is drift.
"""

import argparse
import itertools
import random
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from wirevet_client import Client, ClientError

ROUND_SECONDS = 3
CYCLE_ROUNDS = 40
FAULTY_ROUNDS = range(3, 13)


class Run(NamedTuple):
    source: str
    release: str
    messages: list[dict[str, Any]]


def solve(rng: random.Random) -> dict[str, Any]:
    highest = rng.randint(8, 14)
    health = {
        "searchHealthVersion": 1,
        "nodesExpanded": rng.randint(200, 900),
        "frontierPeak": rng.randint(40, 180),
        "hMin": 0,
        "hMax": highest,
        "hMean": round(highest * rng.uniform(0.4, 0.6), 2),
        "hVariance": round(rng.uniform(3, 9), 2),
        "fMin": highest,
        "fMax": highest + rng.randint(2, 9),
        "pctSameH": round(rng.uniform(0.1, 0.3), 2),
        "terminationReason": "goal_found",
        "branchingEstimate": round(rng.uniform(2, 4), 1),
    }
    metrics = {"planId": f"plan-{rng.randrange(10_000)}", "searchHealth": health}
    return {"type": "complete", "domain": "crafting", "solved": True, "metrics": metrics}


def rounds() -> Iterator[list[Run]]:
    rng = random.Random(1)
    deploys = 0
    for number in itertools.count():
        step = number % CYCLE_ROUNDS
        is_faulty = step in FAULTY_ROUNDS
        deploys += step in (FAULTY_ROUNDS.start, FAULTY_ROUNDS.stop)
        # The healthy runs are larger, so that the window's average lets the indicator recover.
        flaky = [solve(rng) for _ in range(20 if is_faulty else 400 if number < 10 else 200)]
        for message in flaky[: rng.randint(6, 10)] if is_faulty else ():
            health = message["metrics"]["searchHealth"]
            health["nodesExpanded"] = str(health["nodesExpanded"])
        drifting = [solve(rng) for _ in range(20)]
        has_drifted = number >= FAULTY_ROUNDS.start
        for message in drifting if has_drifted else ():
            del message["domain"]
        yield [
            Run("planner-1", "1.0", [solve(rng) for _ in range(20)]),
            Run("planner-2", f"1.{deploys}", flaky),
            Run("planner-3", f"1.{int(has_drifted)}", drifting),
        ]


def post(server: str, runs: list[Run]) -> None:
    for source, release, messages in runs:
        with Client(server, source=source, release=release) as client:
            client.validate_batch(messages, "solver.complete", whole_stream=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", metavar="HOST:PORT", required=True)
    server = parser.parse_args().server
    try:
        with suppress(KeyboardInterrupt):
            for runs in rounds():
                post(server, runs)
                time.sleep(ROUND_SECONDS)
    except ClientError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
