"""Seeded logs, each with a share of bad lines."""

import json
import random
from pathlib import Path
from uuid import UUID


def write_solves(
    path: Path, count: int, bad_share: float = 0.01, *, degenerate: float = 0, cuts: bool = True
) -> int:
    """Returns how many lines are bad. Without `cuts`, even the bad ones are JSON.

    `degenerate` is the share of solves that are accepted with a warning.
    """
    generator, bad = random.Random(1), 0
    with path.open("w") as log:
        for number in range(count):
            health = _search_health(generator, degenerate)
            fault = generator.randrange(3 + cuts) if generator.random() < bad_share else None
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


def _search_health(generator: random.Random, degenerate: float) -> dict[str, object]:
    nodes, top = generator.randint(20, 5000), generator.randint(4, 12)
    same = generator.uniform(*((0.55, 1) if generator.random() < degenerate else (0.1, 0.5)))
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


def write_agent_run(path: Path, count: int, bad_share: float = 0.01) -> int:
    """Claude Code's events: a text, a tool call and its result, in turn."""
    generator, bad = random.Random(1), 0
    with path.open("w") as log:
        for number in range(count):
            turn, step = divmod(number, 3)
            words = "word " * generator.randint(5, 120)
            block = (
                {"type": "text", "text": words},
                {"type": "tool_use", "id": f"call{turn}", "name": "Read", "input": {"path": "a"}},
                {"type": "tool_result", "tool_use_id": f"call{turn}", "content": words},
            )[step]
            role = "user" if step == 2 else "assistant"
            usage = {"input_tokens": 900, "output_tokens": 90}
            message = {"role": role, "content": [block]}
            if role == "assistant":
                message |= {"id": f"msg_{turn}", "model": "m", "usage": usage, "stop_reason": None}
            ids = {"uuid": str(UUID(int=generator.getrandbits(128))), "session_id": "s"}
            is_bad = step == 0 and generator.random() < 3 * bad_share
            line = json.dumps({"type": role, "message": message, "parent_tool_use_id": None, **ids})
            log.write(line[: 60 if is_bad else None] + "\n")
            bad += is_bad
    return bad


def write_reward_table(path: Path, count: int, bad_share: float = 0.01) -> int:
    generator, bad = random.Random(1), 0
    with path.open("w") as table:
        table.write("hindsight_credit,scaffold_count,avg_scaffold_delay\n")
        for _ in range(count):
            is_bad = generator.random() < bad_share
            credit = -1 if is_bad else generator.uniform(0, 0.2)
            table.write(f"{credit:.4f},{generator.randint(1, 5)},{generator.uniform(1, 9):.1f}\n")
            bad += is_bad
    return bad
