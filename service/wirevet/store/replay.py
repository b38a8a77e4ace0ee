"""Validating quarantined messages again, and counting each once."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from wirevet.contracts.catalog import Catalog
from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.privacy import PLACEHOLDER
from wirevet.contracts.selector import ContractSelector
from wirevet.engine.finding_counter import taken_back
from wirevet.engine.options import Options
from wirevet.engine.redaction import is_about_private
from wirevet.engine.session import Session
from wirevet.inputs.frames import Payload
from wirevet.model.causes import NO_FINDINGS
from wirevet.model.summary import SummaryUpdate
from wirevet.model.verdicts import Finding, Verdict
from wirevet.store.quarantine import Filter, Quarantined, quarantined
from wirevet.store.retention import HOUSEKEEPING, delete_some
from wirevet.store.rows import Rows, dump
from wirevet.store.store import Store

_A_COMMIT = 200
_OPTIONS = Options(all_verdicts=True, keeps=True)

_Outcome = tuple[Verdict, list[SummaryUpdate]] | None


class Delivery(NamedTuple):
    """For a reader that missed the messages: it gets those that now pass, in its version."""

    version: int
    write: Callable[[Quarantined, Verdict], None]


def replay(
    store: Store,
    catalog: Catalog,
    wanted: Filter,
    *,
    dry_run: bool,
    delivery: Delivery | None = None,
) -> Iterator[tuple[Quarantined, Verdict | None]]:
    """A message that now passes counts as of its arrival, in place of its rejection.

    The verdict is None for one that cannot be validated by itself, or converted.
    """
    messages = quarantined(store.database, wanted)
    options = replace(_OPTIONS, convert_to=delivery.version if delivery else None)
    while page := [(e, _validate(e, catalog, options)) for e in islice(messages, _A_COMMIT)]:
        if delivery:  # before the commit, so that a reader who is gone loses nothing
            page = [(each, _delivered(each, outcome, delivery)) for each, outcome in page]
        if not dry_run:
            page = _commit(store, page)
        yield from ((message, outcome and outcome[0]) for message, outcome in page)


def _delivered(message: Quarantined, outcome: _Outcome, delivery: Delivery) -> _Outcome:
    """A message that passes but does not convert stays in the quarantine as it is."""
    if outcome is None or outcome[0].status == "rejected":
        return outcome
    delivery.write(message, outcome[0])
    return outcome if outcome[0].converted else None


def _validate(message: Quarantined, catalog: Catalog, options: Options) -> _Outcome:
    if message.body is None or (message.contract and message.contract not in catalog):
        return None
    selector = catalog.choose(message.contract or None)
    if selector.contract and _needed_its_stream(message, selector.contract):
        return None
    if message.verdict["table"] and not selector.contract:
        return None
    versions = selector.contract.versioning.all_schemas if selector.contract else None
    if options.convert_to is not None and versions and options.convert_to not in versions:
        return None  # the quarantine holds messages of other contracts too
    session = Session.restored(selector, options, message.verdict["table"])
    metadata = message.verdict.get("metadata")
    body = Payload(message.body, metadata) if metadata else message.body
    [verdict] = session.check([(message.verdict["line"], body)], message.at)
    if message.verdict.get("redacted") and _needed_private(message, verdict, selector, options):
        return None
    if verdict.contract or verdict.status == "rejected":
        return verdict, session.take_updates()
    return None


def _needed_private(
    message: Quarantined, verdict: Verdict, selector: ContractSelector, options: Options
) -> bool:
    """A placeholder would pass or fail where the real value did not, and no reader wants it."""
    contract = selector.contract
    if not contract or not contract.private or contract.reads_text:
        return True
    if options.convert_to is not None and PLACEHOLDER.encode() in (message.body or b""):
        return True
    with suppress(ValueError):  # masking a secret can break the JSON
        if PLACEHOLDER in str(contract.private.blanked(json.loads(message.body or b"{}"))):
            return True  # hidden for another contract that detected the record too
    paths = [x["path"] for x in message.verdict["findings"]] + [x.path for x in verdict.findings]
    return any(is_about_private(contract.private, each) for each in paths)


def _needed_its_stream(message: Quarantined, contract: CompiledContract) -> bool:
    """Alone, a message would pass the rule that compared it with its neighbours."""
    return bool(message.verdict["in_stream"] and contract.stream_codes.intersection(message.codes))


def _commit(
    store: Store, page: list[tuple[Quarantined, _Outcome]]
) -> list[tuple[Quarantined, _Outcome]]:
    """Returns those that no other replay has taken meanwhile."""
    database, ours = store.database, []
    prepared = [outcome and _rows(message, *outcome, store) for message, outcome in page]
    store.refresh()
    with store.changing() as (aggregator, additions):
        database.lock(HOUSEKEEPING)
        for (message, outcome), rows in zip(page, prepared, strict=True):
            stored = database.value("SELECT verdict FROM quarantine WHERE id = ?", message.id)
            if stored is None or json.loads(stored) != message.verdict:
                continue
            ours.append((message, outcome))
            if outcome is None or rows is None:
                continue
            verdict, updates = outcome
            additions.append((message.source, rows))
            if verdict.status == "rejected":
                findings = [finding.to_dict() for finding in verdict.findings]
                record = message.verdict | {"version": verdict.version, "findings": findings}
                record["tallied_as"] = verdict.version or 0
                database.run(
                    "UPDATE quarantine SET verdict = ? WHERE id = ?", dump(record), message.id
                )
            else:
                delete_some(database, "quarantine", "id = ?", message.id)
                origin = (message.source, message.contract, message.at)
                contract, loose = (
                    store.contracts(message.contract),
                    not message.verdict["in_stream"],
                )
                undo = taken_back(contract, _old_findings(message)) if contract else NO_FINDINGS
                aggregator.amend(*origin, updates, loose=loose, taken_back=undo)
    return ours


def _old_findings(message: Quarantined) -> list[Finding]:
    findings = message.verdict["findings"]
    return [
        Finding(each["code"], each["severity"], each["path"], each["message"]) for each in findings
    ]


def _rows(
    message: Quarantined, verdict: Verdict, updates: list[SummaryUpdate], store: Store
) -> Rows:
    """The old verdict's counts are taken back, and the new one's are added."""
    rows = Rows(message.source, message.at, message.release)
    for old in _old_findings(message):
        rows.count_finding(message.contract, old, -1)
    rows.count_status(message.contract, "rejected", -1, message.verdict.get("tallied_as", 0))
    if verdict.status == "rejected":
        rows.count_status(message.contract, "rejected", 1, verdict.version or 0)
        for finding in verdict.findings:
            rows.count_finding(message.contract, finding, 1)
    else:
        rows.add(updates, store.retention)
    return rows
