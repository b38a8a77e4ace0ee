"""Pressure Mines fixtures, played by the example harness."""

import copy
import sys
from functools import cache

from support import ROOT

EXAMPLES = ROOT / "clients" / "examples"
sys.path.insert(0, str(EXAMPLES))

from mines_controllers import CONTROLLERS  # noqa: E402
from mines_harness import play, write_outcomes  # noqa: E402
from mines_trial import Trial  # noqa: E402
from mines_world import Cell  # noqa: E402

__all__ = ["EXAMPLES", "Cell", "Trial", "played", "trial_with", "write_outcomes"]


@cache
def played():
    cells = [
        Cell(),
        Cell(mines=16, noise=1.0, dropout=0.35, delay=1),
        Cell(size=6, mines=4, sigma=3),
    ]
    return list(play(cells, CONTROLLERS, seeds=4))


def trial_with(*wanted):
    """The trace and outcome of the shortest trial with all these actions and terminals."""
    fitting = (
        trial
        for trial in played()
        if len(trial.trace) > 3
        and {*wanted}
        <= {row[key] for row in trial.trace for key in ("appliedActionType", "terminalAfter")}
    )
    trial = min(fitting, key=lambda each: len(each.trace))
    return copy.deepcopy(trial.trace), trial.outcome()
