"""Judging quarantined messages again, and counting each once."""

from collections.abc import Iterator
from itertools import islice

from wirevet.contracts.catalog import Catalog
from wirevet.contracts.compiled import CompiledContract
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.model.summary import SummaryUpdate
from wirevet.model.verdicts import Verdict
from wirevet.store.quarantine import Filter, Quarantined, quarantined
from wirevet.store.rows import FINDING, dump
from wirevet.store.store import Store

_A_COMMIT = 200
_OPTIONS = Options(all_verdicts=True, keeps=True)

_Outcome = tuple[Verdict, list[SummaryUpdate]] | None


def replay(
    store: Store, catalog: Catalog, wanted: Filter, *, dry_run: bool
) -> Iterator[tuple[Quarantined, Verdict | None]]:
    """A message that now passes counts as of its arrival, in place of its rejection.

    The verdict is None for one that cannot be judged by itself.
    """
    messages = quarantined(store.database, wanted)
    while page := [(each, _judge(each, catalog)) for each in islice(messages, _A_COMMIT)]:
        if not dry_run:
            page = _commit(store, page)
        yield from ((message, outcome and outcome[0]) for message, outcome in page)


def _judge(message: Quarantined, catalog: Catalog) -> _Outcome:
    if message.body is None or (message.contract and message.contract not in catalog):
        return None
    selector = catalog.choose(message.contract or None)
    if selector.contract and _needed_its_stream(message, selector.contract):
        return None
    if message.verdict["table"] and not selector.contract:
        return None
    session = Session.restored(selector, _OPTIONS, message.verdict["table"])
    [verdict] = session.check([(message.verdict["line"], message.body)], message.at)
    if verdict.contract or verdict.status == "rejected":
        return verdict, session.take_updates()
    return None


def _needed_its_stream(message: Quarantined, contract: CompiledContract) -> bool:
    """Alone, a message would pass the rule that compared it with its neighbours."""
    return bool(message.verdict["in_stream"] and contract.stream_codes.intersection(message.codes))


def _commit(
    store: Store, page: list[tuple[Quarantined, _Outcome]]
) -> list[tuple[Quarantined, _Outcome]]:
    """Returns those that no other replay has taken meanwhile."""
    database, ours = store.database, []
    with store.changing() as (aggregator, records):
        for message, outcome in page:
            if not database.run("SELECT 1 FROM quarantine WHERE id = ?", message.id):
                continue
            ours.append((message, outcome))
            if outcome is None:
                continue
            verdict, updates = outcome
            origin = (message.source, message.contract, message.at)
            for code in message.codes:
                records.count(*origin, FINDING + code, -1)
            if verdict.status == "rejected":
                for finding in verdict.findings:
                    records.count(*origin, FINDING + finding.code, 1, finding)
                findings = [finding.to_dict() for finding in verdict.findings]
                record = message.verdict | {"version": verdict.version, "findings": findings}
                database.run(
                    "UPDATE quarantine SET verdict = ? WHERE id = ?", dump(record), message.id
                )
                continue
            database.run("DELETE FROM quarantine WHERE id = ?", message.id)
            records.count(*origin, "rejected", -1)
            aggregator.amend(*origin, updates, loose=not message.verdict["in_stream"])
            for each in updates:
                records.add(message.source, message.source, message.at, each)
    return ours
