"""Checking the inputs of `check`, one after another."""

import time
from collections.abc import Iterator

from wirevet.cli.inputs import Inputs
from wirevet.contracts.selector import ContractSelector
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.model.ending import Ending
from wirevet.model.summary import SummaryUpdate
from wirevet.reports.report import Report


def check_each(
    inputs: Inputs, selector: ContractSelector, options: Options, report: Report
) -> Iterator[list[SummaryUpdate]]:
    """Yields the summary updates of each input."""
    for file, pieces in inputs:
        session = Session(selector, options)
        for piece in pieces:
            report.messages(file, session.feed(piece, time.time()))
        yield finish(session, file, inputs, report)


def finish(session: Session, file: str, inputs: Inputs, report: Report) -> list[SummaryUpdate]:
    ending = Ending("disconnected" if inputs.failure else "finished")
    verdicts, whole = session.finish(ending, time.time())
    report.messages(file, verdicts)
    whole.findings += inputs.failure_findings()
    report.stream(file, whole)
    return session.take_updates()
