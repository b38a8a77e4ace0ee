"""`wirevet contract test`"""

import os
import sys
from pathlib import Path

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.cli.contract.targets import chosen_contracts
from wirevet.contracts.compiled import CompiledContract
from wirevet.model.errors import ContractError
from wirevet.reports.styling import Painter, plural
from wirevet.text.quoting import printable

_DIFF_COLORS = {"-": "red", "+": "green"}


@click.command("test", short_help="Run the examples of contracts.")
@click.argument("targets", nargs=-1, metavar="[DIR|NAME]...")
@options.contracts
@options.fail_on
@options.config
def command(
    targets: tuple[str, ...], contracts: tuple[Path, ...], fail_on: str, settings: Settings
) -> int:
    """Run the examples of contracts: those named, else your own, else the built-in ones.

    Accepted messages are converted to every other version and back. It also lists the gaps:
    rules, tags, enum values and versions that no example reaches.

    Exits 0 when all pass; 1 when one fails, a contract has none, or there is a gap under
    --fail-on warning; and 2 when a contract or an example cannot be read.
    """
    from wirevet.authoring.examples.gaps import CoverageGaps

    # Examples are about a contract as it is written, so the project's overrides stay out.
    catalog, names = chosen_contracts(targets, contracts, Settings(path=settings.path))
    paint, gaps, exit_code = Painter(sys.stdout), CoverageGaps(catalog), 0
    for name in names:
        try:
            passed = _run_examples(catalog[name], paint)
            unreached = gaps.of(name) if passed else []
        except ContractError as error:
            sys.stdout.flush()
            print(f"wirevet: {error}", file=sys.stderr)
            exit_code = 2
            continue
        if passed:
            gap_count = paint(plural(len(unreached), "gap"), "warning") if unreached else "no gaps"
            print(f"{name}: {paint(plural(passed, 'example') + ' passed', 'green')}, {gap_count}")
        for label in unreached:
            print(f"  no example reaches {label}")
        if not passed or (unreached and fail_on == "warning"):
            exit_code = max(exit_code, 1)
    return exit_code


def _run_examples(contract: CompiledContract, paint: Painter) -> int:
    """Returns the number of examples if all pass. Otherwise prints the failures, and returns 0."""
    from wirevet.authoring.examples.reading import folder_of, read_examples
    from wirevet.authoring.examples.running import failure_of

    examples = read_examples(contract.definition)
    if not examples:
        folder = _shown(folder_of(contract.definition))
        print(f"{contract.name}: {paint('no examples', 'error')}; put some in {folder}")
        return 0
    failures = [(each, lines) for each in examples if (lines := failure_of(contract, each))]
    if not failures:
        return len(examples)
    verdict = f"{len(failures)} of {plural(len(examples), 'example')} failed"
    print(f"{contract.name}: {paint(verdict, 'error')}")
    for example, lines in failures:
        print(f"  {_shown(example.path)}: {paint(printable(example.name), bold=True)}")
        for line in lines:
            print(f"    {paint(line, _DIFF_COLORS.get(line[0]))}")
    return 0


def _shown(path: Path) -> str:
    return printable(min(str(path), os.path.relpath(path), key=len))
