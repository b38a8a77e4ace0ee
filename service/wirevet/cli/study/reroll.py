"""`wirevet study reroll`"""

import sys
from dataclasses import replace
from pathlib import Path

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.cli.study.extra import require_studies_extra
from wirevet.cli.study.plans import chosen_plan, plan_options
from wirevet.model.errors import WirevetError
from wirevet.reports.json_formats import to_json
from wirevet.reports.styling import Painter
from wirevet.studies.envelope.plan import REROLL_PLAN


@click.command("reroll")
@click.argument("file")
@click.option("--earlier", metavar="FILE", help="The first slate's trials. No seed may recur.")
@plan_options(REROLL_PLAN)
@options.output_format(["text", "json"])
@options.encoding
@options.config
def command(
    file: str,
    earlier: str | None,
    plan: Path | None,
    min_seeds: int | None,
    format: str,
    encoding: str | None,
    settings: Settings,
) -> int:
    """Test whether a mode's lead holds across cells.

    FILE is a table with a row for each trial. Exits 0 if a graded mode passes, 1 if each fails or
    has too few cells or seeds to tell, and 2 when nothing could be compared.
    """
    require_studies_extra()
    from wirevet.cli.study.tables import read_table
    from wirevet.studies.envelope import reroll, verdict
    from wirevet.studies.envelope.trials import Trials

    chosen = chosen_plan(plan or REROLL_PLAN, min_seeds)
    if not any(gate.decides for gate in chosen.across.values()):
        raise WirevetError(f"{chosen.path} has no [across] gate that decides")
    table = read_table(file, encoding, settings.catalog(()))
    if not plan and table.find("cell_id"):  # in such a table, every cell has the same preset
        chosen = replace(chosen, cell=["cell_id"])
    envelope = verdict.study(table, chosen)
    if earlier:
        first = Trials(read_table(earlier, encoding), replace(chosen, cell=[chosen.mode]))
        reroll.require_fresh_seeds(envelope.trials, first)
    if format == "json":
        print(to_json(reroll.as_json(envelope), indent=True))
    else:
        print(reroll.as_text(envelope, Painter(sys.stdout)))
    return 0 if "PASS" in envelope.outcomes.values() else 1
