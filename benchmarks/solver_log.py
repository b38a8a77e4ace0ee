"""A seeded log of solver messages, with a share of bad ones."""

import json
import random
from pathlib import Path


def write_log(path: Path, count: int, bad_share: float = 0.01, seed: int = 1) -> int:
    """Returns how many lines are bad."""
    generator, bad = random.Random(seed), 0
    with path.open("w") as log:
        for number in range(count):
            health = _search_health(generator)
            fault = generator.randrange(4) if generator.random() < bad_share else None
            if fault == 0:
                del health["hMean"]
            elif fault == 1:
                health["terminationReason"] = "goal"
            elif fault == 2:
                health["nodesExpanded"] = str(health["nodesExpanded"])
            metrics = {"planId": f"{number:016x}", "searchHealth": health}
            line = json.dumps({"type": "complete", "domain": "minecraft", "metrics": metrics})
            log.write(line[: 100 if fault == 3 else None] + "\n")
            bad += fault is not None
    return bad


def _search_health(generator: random.Random) -> dict[str, object]:
    """One solve in ten is degenerate."""
    nodes, top = generator.randint(20, 5000), generator.randint(4, 12)
    same = generator.uniform(0.55, 1) if generator.random() < 0.1 else generator.uniform(0.1, 0.5)
    return {
        "searchHealthVersion": 1,
        "nodesExpanded": nodes,
        "frontierPeak": generator.randint(10, 3 * nodes),
        "hMin": 0,
        "hMax": top,
        "hMean": generator.uniform(1, top),
        "hVariance": generator.uniform(0.1, 4),
        "fMin": top,
        "fMax": top + generator.randint(0, 20),
        "pctSameH": same,
        "terminationReason": generator.choice(
            ["goal_found"] * 8 + ["max_nodes", "frontier_exhausted"]
        ),
        "branchingEstimate": generator.uniform(1.5, 6),
    }
