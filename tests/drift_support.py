"""Seeded traffic for the tests of drift, and a quick way to compare it."""

from collections import defaultdict
from functools import cache, partial
from random import Random

from support import lines, solve
from wirevet.contracts.catalog import Catalog
from wirevet.contracts.selector import ContractSelector
from wirevet.engine.input_profile import InputProfile
from wirevet.engine.options import Options
from wirevet.engine.sampling import Sampler
from wirevet.engine.session import Session
from wirevet.health.drift import status
from wirevet.health.drift.budget import SampleBudget
from wirevet.health.drift.inputs import compare_inputs
from wirevet.health.drift.releases import Backlog, Releases
from wirevet.health.policy import SourcePolicy
from wirevet.model.ending import Ending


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


class Live:
    """One source's drift as a service follows it, without a store and on a simulated clock."""

    def __init__(self, contract=None, seed=0, within=None, **policy):
        self.now = 1_700_000_000.0
        self.policy = SourcePolicy(**policy)
        self.releases = defaultdict(Releases)
        self._catalog = within or catalog()
        self._selector = self._catalog.choose(contract)
        self._budget, self._generator = SampleBudget(), Random(seed)

    def send(self, messages, release="", seconds=1, stream=False, batch=50):
        """Spread over `seconds`. Returns how long it took to turn amber, if it did."""
        options = Options(keeps=True, sampler=Sampler(self._generator))
        session, began, amber = Session(self._selector, options, stream=stream), self.now, None
        frames = session.read(messages if type(messages) is bytes else lines(*messages))
        for start in range(0, len(frames), batch):
            part = frames[start : start + batch]
            self.now += seconds * len(part) / len(frames)
            session.check(part, self.now, self._budget.share("", release, len(part), self.now))
            if start + batch >= len(frames):
                session.finish(Ending(), self.now)
            for update in session.take_updates():
                if contract := update.contract and self._catalog[update.contract]:
                    (backlog := Backlog()).add(update, contract, release, self.now)
                    wanted = partial(status.matters, self.policy)
                    self.releases[contract.name].observe(backlog, contract, wanted)
            if amber is None and self.amber():
                amber = self.now - began
        return amber

    def changes(self, after=0):
        now = self.now + after
        return [
            change
            for contract, releases in self.releases.items()
            for each in status.running(releases.statuses("source", contract), now)
            for change in status.changes_of(each, self.policy, now)
        ]

    def amber(self, after=0):
        return found(each for each in self.changes(after) if each.level == "amber")
