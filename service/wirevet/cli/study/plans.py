"""The options of the studies that follow a plan."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import click

from wirevet.cli import options
from wirevet.studies.envelope.plan import StudyPlan, read_plan

_Command = TypeVar("_Command", bound=Callable[..., Any])


def plan_options(default: Path) -> Callable[[_Command], _Command]:
    def show(context: click.Context, _: click.Parameter, wanted: bool) -> None:
        if wanted:
            print(default.read_text(encoding="utf-8"), end="")
            context.exit()

    return options.together(
        click.option(
            "--plan",
            type=click.Path(dir_okay=False, path_type=Path),
            metavar="FILE",
            help="The modes, gates and columns, in TOML. Default: those of Pressure Mines.",
        ),
        click.option(
            "--show-plan",
            is_flag=True,
            is_eager=True,
            expose_value=False,
            callback=show,
            help="Print the default plan, to start your own from, and exit.",
        ),
        click.option(
            "--min-seeds",
            type=options.Integer(min=1),
            metavar="N",
            help="The matched seeds that a cell needs, in place of the plan's, as for a smoke run.",
        ),
    )


def chosen_plan(path: Path, min_seeds: int | None) -> StudyPlan:
    plan = read_plan(path)
    return replace(plan, min_seeds=min_seeds or plan.min_seeds)
