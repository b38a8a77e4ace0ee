"""`wirevet contract lint`"""

import sys
from collections import Counter
from pathlib import Path

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.cli.contract.targets import chosen_contracts
from wirevet.model.errors import ContractError
from wirevet.reports.styling import Painter, plural


@click.command("lint", short_help="Look for errors in contracts.")
@click.argument("targets", nargs=-1, metavar="[DIR|NAME]...")
@options.contracts
@options.fail_on
@click.option(
    "--timeout",
    type=options.SECONDS,
    metavar="SECONDS",
    default=10,
    show_default=True,
    help="The time allowed for checking one direction of a migration.",
)
@options.config
def command(
    targets: tuple[str, ...],
    contracts: tuple[Path, ...],
    fail_on: str,
    timeout: float,
    settings: Settings,
) -> int:
    """Look for errors in contracts: those named, else your own, else the built-in ones.

    For each migration it proves that every valid message converts, or prints one that does not.

    Exits 0 when all load; 1 for an error, or for warnings under --fail-on warning; and 2
    when a contract is broken.
    """
    from wirevet.contracts.hidden_fields import hidden_fields
    from wirevet.contracts.lint import lint

    catalog, names = chosen_contracts(targets, contracts, settings)
    paint, exit_code = Painter(sys.stdout), 0
    for name in names:
        try:
            contract = catalog[name]
            notes = [("warning", text) for text in lint(contract)]
            notes += dict.fromkeys(hidden_fields(contract))
            if contract.routes:
                from wirevet.compat.migrations import check_migrations

                notes += check_migrations(contract, timeout)
        except ContractError as error:
            print(f"wirevet: {error}", file=sys.stderr)
            exit_code = 2
            continue
        counts = Counter(severity for severity, _ in notes)
        totals = [plural(counts[each], each) for each in ("error", "warning") if counts[each]]
        print(f"{name}: {', '.join(totals) or paint('ok', 'green')}")
        for severity, text in notes:
            print(f"  {paint(severity, severity)}: {text}")
        exit_code = max(exit_code, int(bool(counts["error"] or counts[fail_on])))
    return exit_code
