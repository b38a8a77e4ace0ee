"""Entries for a store, and the health that it then holds."""

from support import lines
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.health.overview import overview
from wirevet.model.ending import Ending
from wirevet.store.store import PendingWrite

NOW = 1_800_000_000.0
KEEPS = Options(keeps=True)


def batch(catalog, *messages, source="a", at=NOW, digest=None, contract=None):
    check = Session(catalog.choose(contract), KEEPS, stream=False)
    check.check(check.read_messages(lines(*messages).split(b"\n")[:-1]), at)
    return PendingWrite(source, at, check.take_updates(), batch=digest)


def stream(catalog, data, source="a", at=NOW, key="", ends=True, contract=None):
    check = Session(catalog.choose(contract), KEEPS)
    check.feed(data, at)
    if ends:
        check.finish(Ending(), at)
    return PendingWrite(source, at, check.take_updates(), key)


def health(store, now=NOW):
    store.refresh()
    return overview(store.readings(now)).to_dict()


def samples(store, indicator="search_conformance"):
    return health(store)["indicators"][indicator]["samples"]
