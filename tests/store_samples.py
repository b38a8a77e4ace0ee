"""Entries for a store, and the health that it then holds."""

from support import lines
from wirevet.engine.batch import BatchCheck, frames_of
from wirevet.engine.options import Options
from wirevet.engine.stream import StreamCheck
from wirevet.health.aggregator import HealthAggregator
from wirevet.health.overview import overview
from wirevet.model.ending import Ending
from wirevet.store.store import PendingWrite

NOW = 1_800_000_000.0
KEEPS = Options(keeps=True)


def batch(catalog, *messages, source="a", at=NOW, digest=None, contract=None):
    check = BatchCheck(catalog.choose(contract), KEEPS)
    check.feed_frames(frames_of(lines(*messages).split(b"\n")[:-1], 2**24), at)
    return PendingWrite(source, at, check.take_updates(), batch=digest)


def stream(catalog, data, source="a", at=NOW, key="", ends=True, contract=None):
    check = StreamCheck(catalog.choose(contract), KEEPS)
    check.feed(data, at)
    if ends:
        check.finish(Ending(), at)
    return PendingWrite(source, at, check.take_updates(), key)


def health(store, now=NOW):
    store.refresh()
    aggregator = HealthAggregator(store.contracts, store.policy)
    aggregator.sources = store.sources
    return overview(aggregator.readings(now)).to_dict()


def samples(store, indicator="search_conformance"):
    return health(store)["indicators"][indicator]["samples"]
