"""Seeded traffic for the tests of drift, and a quick way to compare it."""

from functools import cache

from support import lines, solve
from wirevet.contracts.catalog import Catalog
from wirevet.contracts.selector import ContractSelector
from wirevet.engine.input_profile import InputProfile
from wirevet.health.drift.inputs import compare_inputs


@cache
def catalog():
    return Catalog()


def drift(old, new):
    """Each is a list of messages, or bytes."""
    old, new = (each if isinstance(each, bytes) else lines(*each) for each in (old, new))
    before = InputProfile(catalog().choose(None), [old], 1 << 24)
    return compare_inputs(before, InputProfile(ContractSelector(before.contract), [new], 1 << 24))


def found(changes):
    return [(each.kind, each.path) for each in changes]


def solves(chance, count, nodes=50, **fields):
    """A field given as `...` is left out."""
    messages = []
    for _ in range(count):
        message = solve(nodesExpanded=round(nodes * chance.lognormvariate(0, 0.5)) + 1)
        message |= {"planId": f"{chance.getrandbits(64):x}", "domain": "maze", "cost": 3}
        if chance.random() < 0.01:
            message["note"] = "slow"
        messages.append({k: v for k, v in (message | fields).items() if v is not ...})
    return messages


def events(chance, count, start=0):
    """Traffic of no contract, with all that is not drift: bursts, counters, ids and rare fields."""
    messages, kind = [], "step"
    for number in range(start, start + count):
        if chance.random() < 0.05:
            kind = chance.choice(["step", "step", "save"])
        message = {
            "type": kind,
            "id": f"{chance.getrandbits(64):x}",
            "session": f"run{'abcdefgh'[number // 400 % 8]}",
            "sent": 1_700_000_000 + number,
            "total": number * 7,
            "by_user": {f"u{chance.getrandbits(32):010}": {"hits": chance.randint(1, 9)}},
            "parts": [{"type": "text", "text": "a"}] * chance.randint(0, 3),
        }
        message |= {"loss": chance.expovariate(1)} if kind == "step" else {"bytes": 4096}
        for rare in range(20):
            if chance.random() < 0.002 * (rare + 1):
                message[f"rare_{'abcdefghijklmnopqrst'[rare]}"] = chance.choice([1, None, "x"])
        messages.append(message)
    return messages
