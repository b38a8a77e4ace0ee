"""A toy training loop that posts its hindsight credit from the hot path.

Each epoch a new module may start to train, helped by those that are training already. When one
has learnt enough to be kept, its helpers (its scaffolds) are credited in hindsight, the less the
longer ago they began to help.
"""

import argparse
import json
import random
import statistics
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from wirevet_client import Client, Verdict

MIN_EPOCHS = 200
START_CHANCE = 0.3
SKILL_TO_KEEP = 1.0
CREDIT_WEIGHT = 0.4
DISCOUNT = 0.95


@dataclass
class Scaffold:
    since_epoch: int
    contribution: float = 0.0


@dataclass
class Module:
    number: int
    scaffolds: dict[int, Scaffold]
    skill: float = 0.0


def learn(module: Module, peers: list[Module], epoch: int, rng: random.Random) -> None:
    module.skill += rng.uniform(0.05, 0.2)
    for peer in peers:
        if peer.skill > module.skill:
            boost = 0.1 * (peer.skill - module.skill)
            module.skill += boost
            module.scaffolds.setdefault(peer.number, Scaffold(epoch)).contribution += boost


def reward_record(scaffolds: list[Scaffold], epoch: int) -> dict[str, Any]:
    delays = [epoch - scaffold.since_epoch for scaffold in scaffolds]
    credit = sum(
        scaffold.contribution * DISCOUNT**delay
        for scaffold, delay in zip(scaffolds, delays, strict=True)
    )
    return {
        "hindsight_credit": CREDIT_WEIGHT * credit,
        "scaffold_count": len(scaffolds),
        "avg_scaffold_delay": statistics.fmean(delays) if delays else 0.0,
    }


def train(seed: int) -> Iterator[dict[str, Any]]:
    """Yields a record an epoch, and stops at the first credit after MIN_EPOCHS."""
    rng = random.Random(seed)
    training: list[Module] = []
    epoch = 0
    while True:
        epoch += 1
        if rng.random() < START_CHANCE:
            training.append(Module(epoch, {}))
        for module in training:
            learn(module, training, epoch, rng)
        kept = [module for module in training if module.skill >= SKILL_TO_KEEP]
        training = [module for module in training if module.skill < SKILL_TO_KEEP]
        scaffolds = [scaffold for module in kept for scaffold in module.scaffolds.values()]
        yield reward_record(scaffolds, epoch)
        if scaffolds and epoch >= MIN_EPOCHS:
            return


def report(server: str, source: str, seed: int) -> None:
    noted: list[Verdict] = []
    credited = 0
    with Client(
        server, source=source, contract="telemetry.reward", on_verdict=noted.append
    ) as client:
        for record in train(seed):
            client.post(record)
            credited += record["hindsight_credit"] > 0
    stats = client.stats
    print(
        f"{stats.posted} epochs, {credited} with credit: "
        f"{stats.accepted} accepted, {stats.rejected} rejected, {stats.dropped} dropped"
    )
    for verdict in noted[:3]:
        for finding in verdict.findings:
            print(f"  epoch {verdict.line}: {finding.severity} {finding.code}: {finding.message}")
    if len(noted) > 3:
        print(f"  and {len(noted) - 3} more with findings")
    if stats.dropped:
        sys.exit(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", metavar="HOST:PORT", help="without it, print JSON Lines")
    parser.add_argument("--source", default="reward-emitter")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    if args.server is None:
        for record in train(args.seed):
            print(json.dumps(record))
    else:
        report(args.server, args.source, args.seed)


if __name__ == "__main__":
    main()
